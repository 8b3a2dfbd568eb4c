from apps.runs.models import ToolCall
from tests.support import Call, Reply


def run(command):
    return Reply(Call("execute_command", command=command))


def results():
    return list(ToolCall.objects.filter(name="execute_command").values_list("result", flat=True))
