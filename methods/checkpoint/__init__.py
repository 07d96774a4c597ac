"""Any checkpoint that spandrel recognises, behind the common interface."""
