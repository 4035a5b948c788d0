"""From masters to the students' editions: build aside, verify, and only then replace."""
