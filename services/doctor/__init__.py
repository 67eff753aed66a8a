"""The checks of `gopzoom doctor`."""
