"""Write pydantic.json: `pip install pydantic email-validator && python export_pydantic.py`."""

# The linters run without pydantic, whose classes are then untyped.
# mypy: allow-subclassing-any

import datetime
import decimal
import enum
import json
import pathlib
import uuid
from typing import Annotated, Any, Literal

from pydantic import UUID4, BaseModel, ConfigDict, EmailStr, Field, HttpUrl, RootModel


class Priority(str, enum.Enum):
    """How soon the ticket needs an answer."""

    LOW = "low"
    HIGH = "high"


class Address(BaseModel):
    street: str
    postcode: str | None = Field(default=None, pattern=r"^\d{5}$")


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid")

    item: str = Field(min_length=2, max_length=80)
    quantity: int = Field(gt=0)
    price: decimal.Decimal


class Invoice(BaseModel):
    kind: Literal["invoice"]
    number: str = Field(pattern=r"^[A-Z]{2}-\d{4}$")
    issued: datetime.date
    due: datetime.date | None = None
    sent_at: datetime.datetime
    cutoff: datetime.time | None
    terms: datetime.timedelta | None
    total: float = Field(ge=0)
    billing: Address = Field(description="Who pays.")
    shipping: Address | None = None
    lines: list[Line] = Field(min_length=1, max_length=30)
    currency: str = "EUR"


class Ticket(BaseModel):
    id: uuid.UUID
    trace: UUID4 | None
    priority: Priority = Priority.LOW
    escalation: Priority | None
    tags: set[Literal["billing", "bug", "sales"]]
    stars: Annotated[int, Field(ge=1, le=5)]
    urgent: bool | None
    contact: EmailStr
    link: HttpUrl | None
    place: tuple[float, float]
    counts: dict[str, int]
    extra: Any = None
    reply: str | None = Field(max_length=200, json_schema_extra={"x-generate": True})
    steps: list[str] = Field(max_length=3, json_schema_extra={"x-generate": True})


class Card(BaseModel):
    """Paid by card."""

    method: Literal["card"]
    holder: str


class Transfer(BaseModel):
    method: Literal["transfer"]
    account: str


class Payment(BaseModel):
    by: Card | Transfer = Field(discriminator="method")
    fallback: Card | Transfer | None = None
    reference: int | str


class Names(RootModel[list[str]]):
    pass


MODELS: list[type[BaseModel]] = [Invoice, Ticket, Payment, Names]
SCHEMAS = {model.__name__: model.model_json_schema() for model in MODELS}
pathlib.Path(__file__).with_name("pydantic.json").write_text(json.dumps(SCHEMAS, indent=1) + "\n")
