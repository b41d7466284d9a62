def samples(world):
    return {"help_page": {"page": "coder-guide"}}
