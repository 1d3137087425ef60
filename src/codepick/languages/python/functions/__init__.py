"""What a Python function's prompt, candidates and generated tests say. Nothing here runs one."""
