"""The package is described in pyproject.toml. This file only keeps an earlier build out of the wheel."""

import shutil

from setuptools import setup

# setuptools packs all that lies here, even modules that have since been moved or deleted.
shutil.rmtree("build/lib", ignore_errors=True)
setup()
