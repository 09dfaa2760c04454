"""The kernels that a schedule can name: transforms, products and linear maps."""
