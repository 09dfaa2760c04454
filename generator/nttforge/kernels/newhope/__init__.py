"""NewHope's own kernels: products fused with packing, and reconciliation."""

Q = 12289
