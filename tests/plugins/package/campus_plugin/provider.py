"""A university's own chat service."""

from doxa.adapters.hosted.provider import Content, Provider, Usage, chat_messages


class Campus(Provider):
    def path(self, request):
        return "/chat/completions"

    def fields(self, request):
        messages = [{"role": m.role, "content": m.content} for m in chat_messages(request)]
        return {"model": self.settings.model, "messages": messages, "max_tokens": self.cap(request)}

    def content(self, data):
        (choice,) = data["choices"]
        finish = "length" if choice["finish_reason"] == "length" else "stop"
        return Content(choice["message"]["content"], finish, data["model"])

    def usage(self, data):
        return Usage(data["usage"]["prompt_tokens"], data["usage"]["completion_tokens"])
