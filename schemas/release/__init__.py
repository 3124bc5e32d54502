"""The kinds of release, and a file on its way to being one."""
