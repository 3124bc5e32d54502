"""Fitted parts that turn into plain JSON and back, so that a stored model is data and never a pickle."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

Array = Annotated[np.ndarray, BeforeValidator(np.asarray), PlainSerializer(lambda array: array.tolist())]


class Fitted(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
