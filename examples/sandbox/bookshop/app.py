"""The API: sign-up, sign-in, a basket and a checkout, on PostgreSQL, Redis, an HTTPS payment provider and SMTP."""

import hashlib
import os
import secrets
import smtplib
import ssl
from email.message import EmailMessage
from typing import Annotated

import httpx
from fastapi import BackgroundTasks, Cookie, Depends, FastAPI, HTTPException, Response
from pydantic import BaseModel, PositiveInt
from redis.asyncio import Redis
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import joinedload, selectinload

from bookshop.models import Address, BasketLine, Book, Carrier, Customer, Order, OrderLine, open_session

SESSION_SECONDS = 14 * 24 * 3600

app = FastAPI()
redis = Redis.from_url(os.environ["REDIS_URL"])
payments = httpx.AsyncClient(
    base_url=os.environ["PAY_URL"], verify=ssl.create_default_context(cafile=os.environ["PAY_CA"]), timeout=30
)


class SignIn(BaseModel):
    email: str
    password: str


class SignUp(SignIn):
    full_name: str


class AddressForm(BaseModel):
    street: str
    city: str
    postcode: str
    phone: str
    notes: str


class BasketForm(BaseModel):
    book_id: int
    quantity: PositiveInt


async def database():
    async with open_session() as db:
        yield db


Database = Annotated[AsyncSession, Depends(database)]


async def signed_in(db: Database, session: Annotated[str, Cookie()] = ""):
    if not (customer_id := await redis.get(f"session:{session}")):
        raise HTTPException(401, "Sign in first")
    return await db.get_one(Customer, int(customer_id))


SignedIn = Annotated[Customer, Depends(signed_in)]


def hash_password(password, salt):
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1)


def send_mail(customer, subject, text):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "shop@books.example", customer.email, subject
    message.set_content(f"Dear {customer.full_name},\n\n{text}\n")
    with smtplib.SMTP("127.0.0.1", int(os.environ["SMTP_PORT"])) as server:
        server.send_message(message)


async def read_postage(db):
    return await db.scalar(select(Carrier.postage))


async def read_basket(db, customer):
    query = select(BasketLine).where(BasketLine.customer_id == customer.id).order_by(BasketLine.id)
    return (await db.scalars(query)).all()


@app.post("/customers", status_code=201)
async def sign_up(form: SignUp, db: Database, tasks: BackgroundTasks):
    salt = secrets.token_bytes(16)
    password_hash = hash_password(form.password, salt)
    db.add(customer := Customer(email=form.email, full_name=form.full_name, salt=salt, password_hash=password_hash))
    try:
        await db.flush()
    except IntegrityError:
        raise HTTPException(409, "This address already has an account") from None
    db.add(Address(customer_id=customer.id))
    await db.commit()
    tasks.add_task(send_mail, customer, "Welcome", "Your account is ready.")
    return {"id": customer.id}


@app.post("/sessions", status_code=201)
async def sign_in(form: SignIn, db: Database, response: Response):
    customer = await db.scalar(select(Customer).where(Customer.email == form.email))
    if not (customer and secrets.compare_digest(customer.password_hash, hash_password(form.password, customer.salt))):
        raise HTTPException(401, "Wrong address or password")
    token = secrets.token_urlsafe()
    await redis.set(f"session:{token}", customer.id, ex=SESSION_SECONDS)
    response.set_cookie("session", token, httponly=True)
    return {"full_name": customer.full_name}


@app.get("/books")
async def list_books(db: Database):
    books = await db.scalars(select(Book).options(joinedload(Book.genre)).order_by(Book.id))
    return [
        {"id": book.id, "title": book.title, "price": book.price, "genre": (await book.awaitable_attrs.genre).label}
        for book in books
    ]


@app.put("/address", status_code=204)
async def change_address(form: AddressForm, db: Database, customer: SignedIn):
    address = await db.get_one(Address, customer.id)
    for name, value in form.model_dump().items():
        setattr(address, name, value)
    await db.commit()


@app.post("/basket", status_code=204)
async def add_to_basket(form: BasketForm, db: Database, customer: SignedIn):
    db.add(BasketLine(customer_id=customer.id, book_id=form.book_id, quantity=form.quantity))
    await db.commit()


@app.get("/basket")
async def show_basket(db: Database, customer: SignedIn):
    lines = [{"book_id": line.book_id, "quantity": line.quantity} for line in await read_basket(db, customer)]
    return {"lines": lines, "postage": await read_postage(db)}


@app.post("/checkout", status_code=201)
async def check_out(db: Database, customer: SignedIn, tasks: BackgroundTasks):
    if not (basket := await read_basket(db, customer)):
        raise HTTPException(409, "The basket is empty")
    wanted = select(Book).where(Book.id.in_([line.book_id for line in basket])).order_by(Book.id)
    books = {book.id: book for book in await db.scalars(wanted.with_for_update())}
    for line in basket:
        books[line.book_id].stock -= line.quantity
    if any(book.stock < 0 for book in books.values()):
        raise HTTPException(409, "A book is sold out")
    goods = sum(books[line.book_id].price * line.quantity for line in basket)
    total = goods + await read_postage(db)
    charge = {"amount": int(total * 100), "currency": "gbp", "receipt_email": customer.email}
    paid = (await payments.post("/v1/charges", json=charge)).raise_for_status().json()
    lines = [OrderLine(book_id=line.book_id, quantity=line.quantity) for line in basket]
    db.add(order := Order(customer_id=customer.id, total=total, charge_id=paid["id"], lines=lines))
    await db.execute(delete(BasketLine).where(BasketLine.customer_id == customer.id))
    address = await db.get_one(Address, customer.id)
    await db.commit()
    text = f"We charged £{total}. Your books go to {address.street}, {address.city} {address.postcode}."
    tasks.add_task(send_mail, customer, "Your order", text)
    return {"id": order.id}


@app.get("/orders")
async def list_orders(db: Database, customer: SignedIn):
    query = select(Order).where(Order.customer_id == customer.id).options(selectinload(Order.lines))
    return [
        {"id": order.id, "total": order.total, "items": sum(line.quantity for line in order.lines)}
        for order in await db.scalars(query.order_by(Order.placed_at))
    ]
