"""The process in which a user's reference runs. It imports nothing else of this project, so it starts quickly."""
