"""NewHope's own kernels: products fused with packing, and reconciliation."""
