from decimal import Decimal
from functools import cache

from sqlalchemy import create_engine, select, text
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from database import URL


class Base(DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "items"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    price: Mapped[Decimal | None]


@cache
def engine(create, driver):
    return create(URL.replace("postgresql", f"postgresql+{driver}", 1), pool_pre_ping=True)


def _checkout(session, names, columns):
    items = [Item(name=name, price=Decimal("1.50")) for name in names]
    session.add_all(items)
    try:
        with session.begin_nested():
            session.add(Item(id=1, name="twice"))
    except IntegrityError:
        items[0].name = "renamed"
        for column in columns:
            setattr(items[0], column, Decimal("2.50"))
    ids = [item.id for item in items]
    session.commit()
    streamed = session.scalars(select(Item.name).where(Item.id < 3).order_by(Item.id).execution_options(yield_per=1))
    return ids, list(streamed), session.execute(text("SELECT numbers, feeling, during FROM oddities")).all()


def checkout(driver, names="ab", columns=("price",)):
    with Session(engine(create_engine, driver)) as session:
        return _checkout(session, names, columns)


async def async_checkout(driver, names="ab", columns=("price",)):
    async with AsyncSession(engine(create_async_engine, driver)) as session:
        return await session.run_sync(_checkout, names, columns)


async def create_tables():
    for driver in ("psycopg", "psycopg2"):
        Base.metadata.create_all(engine(create_engine, driver))
    for driver in ("psycopg", "asyncpg"):
        async with engine(create_async_engine, driver).begin() as connection:
            await connection.run_sync(Base.metadata.create_all)
    return "tables"
