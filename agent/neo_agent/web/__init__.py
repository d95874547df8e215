"""The agent's place between the server and the application."""
