"""A small shop on FastAPI and async SQLAlchemy. It knows nothing of Neo."""
