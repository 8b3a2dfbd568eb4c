"""The idiomatic Chainlit chat: default settings, no login, no data layer."""

import chainlit as cl
from anthropic import AsyncAnthropic

from benchmarks.common import API_KEY, MOCK_URL, MODEL

client = AsyncAnthropic(base_url=MOCK_URL, api_key=API_KEY)


@cl.on_message
async def on_message(_: cl.Message) -> None:
    history = cl.chat_context.to_openai()
    answer = cl.Message(content="")
    async for event in await client.messages.create(
        model=MODEL, max_tokens=1024, messages=history, stream=True
    ):
        if event.type == "content_block_delta" and event.delta.type == "text_delta":
            await answer.stream_token(event.delta.text)
    await answer.send()
