"""Starting a course, and an assignment in it."""

from logitlab.scaffold.new_course import init_course

__all__ = ["init_course"]
