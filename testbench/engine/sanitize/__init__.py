"""The memory checker: checks woven into the lowered module, and the ledger that they consult."""
