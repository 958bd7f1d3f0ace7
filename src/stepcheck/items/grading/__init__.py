"""From a task to a next action with a done-condition: criteria, lint, graders and prompts."""
