"""The skeleton of a kernel that calls a project's own code, for each kind of project."""
