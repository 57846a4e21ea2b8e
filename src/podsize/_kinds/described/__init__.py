"""Translating a kind by its description, be that the policy's or a packaged one."""
