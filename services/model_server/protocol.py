"""The part of OpenAI's chat request, with vLLM's additions, that the server reads. The rest is ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field


class RequestError(Exception):
    """A request that cannot be served, with the HTTP status that says whose fault that is."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ImageUrl(BaseModel, frozen=True):
    url: str


class ImagePart(BaseModel):
    type: Literal["image_url"]
    image_url: ImageUrl


class EmbedsPart(BaseModel, frozen=True):
    """vLLM's `prompt_embeds`: a tensor of tokens by hidden size, saved by torch, in base64."""

    type: Literal["prompt_embeds"]
    data: str


Part = TextPart | ImagePart | EmbedsPart


class Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str | list[Annotated[Part, Field(discriminator="type")]]

    @property
    def parts(self) -> list[Part]:
        if isinstance(self.content, str):
            return [TextPart(type="text", text=self.content)]
        return self.content or [TextPart(type="text", text="")]


class JsonSchema(BaseModel):
    definition: dict[str, Any] = Field(alias="schema")


class ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None


class StructuredOutputs(BaseModel):
    choice: Annotated[list[str], Field(min_length=1)] | None = None
    regex: str | None = None


class StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
    model: str
    messages: list[Message] = Field(min_length=1)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    repetition_penalty: float | None = Field(None, gt=0, le=10)
    stop: str | list[str] | None = None
    logprobs: bool | None = None
    top_logprobs: int | None = Field(None, ge=0, le=20)
    response_format: ResponseFormat | None = None
    structured_outputs: StructuredOutputs | None = None
    continue_final_message: bool = False
    priority: int = 0
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    @property
    def images(self) -> list[ImageUrl]:
        parts = (part for message in self.messages for part in message.parts)
        return [part.image_url for part in parts if isinstance(part, ImagePart)]

    @property
    def embeds(self) -> list[EmbedsPart]:
        return [part for message in self.messages for part in message.parts if isinstance(part, EmbedsPart)]

    @property
    def stop_texts(self) -> list[str]:
        return [text for text in ([self.stop] if isinstance(self.stop, str) else self.stop or []) if text]
