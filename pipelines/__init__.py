"""The named pipelines. This file lets an installed package find the folder."""
