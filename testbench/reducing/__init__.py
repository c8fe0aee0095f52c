"""The reducer: a problem, the passes that offer smaller candidates, and the driver that tries them."""
