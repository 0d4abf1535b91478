"""Checks of lath against other Parquet implementations. `interop/run` sets up and runs them."""
