from asgiref.sync import async_to_sync


@async_to_sync
async def body(response):
    """The bytes of a download, which is streamed."""
    return b"".join([chunk async for chunk in response.streaming_content])
