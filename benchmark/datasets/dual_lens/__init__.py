"""The dual-lens track and its pair builders."""
