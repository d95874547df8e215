"""The client that a scenario gets: HTTP, WebSockets, Socket.IO and Feathers."""
