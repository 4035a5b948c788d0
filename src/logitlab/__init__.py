"""Release, collect and grade nbgrader assignments."""
