"""The `sparse_tensor` dialect, and the semantics of other dialects' operations on sparse tensors."""
