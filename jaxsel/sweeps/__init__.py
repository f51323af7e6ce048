"""Many runs of one problem: methods by seeds, on every device or across machines."""
