"""What changed between a reference table and a current one."""
