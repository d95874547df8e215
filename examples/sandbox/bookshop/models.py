"""The tables. `python -m bookshop.models` creates them, with some books."""

import asyncio
import os
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

from sqlalchemy import DateTime, ForeignKey, Numeric
from sqlalchemy.ext.asyncio import AsyncAttrs, async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

engine = create_async_engine(os.environ["DATABASE_URL"], pool_pre_ping=True)
open_session = async_sessionmaker(engine, expire_on_commit=False)

Id = Annotated[int, mapped_column(primary_key=True)]
Money = Annotated[Decimal, mapped_column(Numeric(8, 2))]


class Base(AsyncAttrs, DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customer"
    id: Mapped[Id]
    email: Mapped[str] = mapped_column(unique=True)
    full_name: Mapped[str]
    salt: Mapped[bytes]
    password_hash: Mapped[bytes]


class Address(Base):
    __tablename__ = "address"
    customer_id: Mapped[int] = mapped_column(ForeignKey("customer.id"), primary_key=True)
    street: Mapped[str | None]
    city: Mapped[str | None]
    postcode: Mapped[str | None]
    phone: Mapped[str | None]
    notes: Mapped[str | None]


class Genre(Base):
    __tablename__ = "genre"
    id: Mapped[Id]
    label: Mapped[str]


class Book(Base):
    __tablename__ = "book"
    id: Mapped[Id]
    title: Mapped[str]
    price: Mapped[Money]
    stock: Mapped[int]
    genre_id: Mapped[int] = mapped_column(ForeignKey("genre.id"))
    genre: Mapped[Genre] = relationship()


class Carrier(Base):
    __tablename__ = "carrier"
    id: Mapped[Id]
    postage: Mapped[Money]


class BasketLine(Base):
    __tablename__ = "basket_line"
    id: Mapped[Id]
    customer_id: Mapped[int] = mapped_column(ForeignKey("customer.id"))
    book_id: Mapped[int] = mapped_column(ForeignKey("book.id"))
    quantity: Mapped[int] = mapped_column(default=1)


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[uuid.UUID] = mapped_column(primary_key=True, default=uuid.uuid4)
    customer_id: Mapped[int] = mapped_column(ForeignKey("customer.id"))
    placed_at: Mapped[datetime] = mapped_column(DateTime(timezone=True), default=lambda: datetime.now(UTC))
    total: Mapped[Money]
    charge_id: Mapped[str]
    lines: Mapped[list["OrderLine"]] = relationship()


class OrderLine(Base):
    __tablename__ = "order_line"
    id: Mapped[Id]
    order_id: Mapped[uuid.UUID] = mapped_column(ForeignKey("orders.id"))
    book_id: Mapped[int] = mapped_column(ForeignKey("book.id"))
    quantity: Mapped[int]


async def create_tables():
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    genres = [Genre(label=label) for label in ("Cooking", "Gardening", "Sailing", "Chess", "Weaving", "Astronomy")]
    async with open_session.begin() as db:
        db.add(Carrier(postage=Decimal("4.95")))
        for number, genre in enumerate(genres * 2):
            title = f"{genre.label}, volume {number // len(genres) + 1}"
            db.add(Book(title=title, price=Decimal("8.49") + number, stock=500, genre=genre))
    await engine.dispose()


if __name__ == "__main__":
    asyncio.run(create_tables())
