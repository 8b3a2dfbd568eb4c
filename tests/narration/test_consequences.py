"""A sentence that states a consequence is content, however much it opens like narration."""

from itertools import product

import pytest

from tests.narration.streams import run

ENGLISH = [
    "Restarting the worker for this interrupts uploads.",
    "Running the script for real emails customers.",
    "Running it again logs users out.",
    "Deleting the branch orphans commits.",
    "Pushing to main now redeploys production.",
    "Applying this patch silently changes prices.",
    "Running `terraform apply` now replaces databases.",
    "Running `make clean` empties uploads.",
    "Merging and pushing now overwrite their work.",
    "Rebasing it overwrote three commits.",
    "Clearing the queue lost pending orders.",
    "Reverting the commit reopened tickets.",
    "Switching branches now hurts.",
    "Upgrading the driver for Linux results in crashes.",
    "Committing now leaks secrets into history.",
    "Running it to check the data rewrites backups.",
    "Checking whether it works takes an hour.",
    "Now merging rewrites history.",
    "First deleting the index slows queries.",
    "Merging now rewrites these files:",
    "Deploying again takes the site offline…",
    "Dropping the table is irreversible.",
    "Removing the volume = permanent data loss.",
    "Publishing now, before review, makes it public.",
    "Deploying it during business hours blocks checkout.",
    "Updating the lock file bumps Django.",
    "Sending it again double-charges customers.",
    "Running the migration without a transaction risks partial writes.",
    "Changing the key again locks people out.",
    "Killing it now leaves locks behind.",
    "Removing the cache can't be reversed.",
    "Deleting the files won't free space.",
    "Deleting these frees nothing.",
    "**Merging now rewrites history.**",
    "## Restarting it ends sessions",
    "Merge rewrites history in these files:",
    "Update removes access for these users:",
    "Next deploy empties caches.",
    "Next restart signs users out.",
    "Now the deploy replaces uploads:",
    "Now the workers collide.",
    "Now the cache leaks.",
    "Now delete cascades to orders.",
    "Let me check first: merging now rewrites history.",
    "Let me check first — restarting it signs users out.",
    "Let me check first, merging now rewrites history.",
    "Let me pause here; after that step nobody can log in.",
    "Let me check the backup before the migration wipes it.",
    "I'll force-push, replacing their commits.",
    "I'll reset the branch and you'll lose the edits.",
    "I'll squash them and their authorship will be lost.",
    "I'll restart it and every session drops.",
    "I'll restart it and that signs users out.",
    "I'll restart the proxy which will cut open connections.",
    "I need to stash first or the pull will replace the edits.",
    "I need to stash first, otherwise the pull replaces them.",
    "Now I'll permanently delete the bucket.",
    "I'll rebuild the index at the cost of ten minutes offline.",
    "Now I'll lose the staged changes.",
    "I'll drop the table (this removes order history).",
    "I'll reset it so the local edits are gone.",
    "We'll lose the history.",
    "For now, merging rewrites history.",
    "For admins this removes:",
    "Restarting the database now kicks everyone off.",
    "Running the seed script again duplicates rows.",
    "Running the tests in parallel corrupts fixtures.",
    "Running the cleanup for old accounts also hits active ones.",
    "Merging into main skips review.",
    "Merging this first conflicts with their branch.",
    "Pushing the tag starts the release.",
    "Pushing the tag publishes.",
    "Installing the package downgrades numpy to 1.24.",
    "Applying the patch and restarting clears state.",
    "Updating the schema types changes responses.",
    "Running the installer scripts modifies PATH.",
    "Running the job tests production.",
    "Running the deploy imports real customers.",
    "Deleting it now, they lose access.",
    "Deleting it now means trouble.",
    "Deleting the key locks you out.",
    "Deleting the folder also takes backups with it.",
    "Pulling now put conflicts in three files.",
    "Reverting the change cut throughput in half.",
    "Switching the region cost us a day.",
    "Resetting the branch wiped local work.",
    "Running it against prod could be dangerous.",
    "Running it against prod isn't safe.",
    "Merging now: their work gets replaced.",
    "Merging now — their work goes away.",
    "Merging now, you overwrite their work.",
    "Merging now risks conflicts.",
    "Merging now ends badly.",
    "Continuing to push fills the disk.",
    "Checking it in exposes the key.",
    "Trying again locks the account.",
    "Trying again too soon triggers bans.",
    "Retrying now bills twice.",
    "Starting it again when the lock is held deadlocks.",
    "Running it if the flag is set purges logs.",
    "Running the script that generates docs clobbers edits.",
    "Looking at it again reveals problems.",
    "Start over and everything is lost:",
    "Run it twice and you get duplicates:",
    "Delete the file and the build fails:",
    "Remove it and users get logged out:",
    "Now delete it and the backup goes too.",
    "Push now and their commits vanish…",
    "Next, merging replaces their files.",
    "Then the job removes backups:",
    "And the migration locks tables:",
    "Also the rebase rewrites hashes:",
    "Let me stop: this erases the disk.",
    "Let me warn you that this replaces their work.",
    "Let me double-check, as merging replaces their work.",
    "I need to be careful here, merging replaces their work.",
    "I should mention that restarting signs users out.",
    "I need to flag that this removes backups.",
    "I'll merge now even though it replaces their work.",
    "I'll merge now so their work gets replaced.",
    "I'll restart now and users get logged out.",
    "I'll restart now, users get logged out.",
    "I'll hold off on merging to avoid overwriting their work.",
    "I'll wait, merging now replaces their work.",
    "Before I merge, note that it replaces their work, I'll check first.",
    "To merge now replaces their work, I'll rebase first.",
    "Using force replaces their work and I'll avoid it.",
    "I'm about to overwrite their work.",
    "I'm going to delete all customer records, with no way to restore them.",
    "We're going to lose the history.",
    "Time to restart exceeds the limit.",
]

OTHER_LANGUAGES = [
    "Fusionando ahora se sobrescribe su trabajo.",
    "Ejecutando esto vacías la tabla.",
    "Reiniciando el servidor cierras todas las sesiones.",
    "Reiniciando cierras las sesiones.",
    "Ejecutando el script los elimina.",
    "Eliminar la tabla afecta a estos usuarios:",
    "Reiniciarlo cierra todas las sesiones.",
    "Voy a reiniciar el servidor y se cerrarán las sesiones.",
    "Voy a forzar el push, reemplazando sus cambios.",
    "Vamos a perder los datos.",
    "Voy a borrar la tabla, así que no habrá historial.",
    "Voy a revisar primero: reiniciar ahora cierra las sesiones.",
    "Reiniciando agora você encerra todas as sessões.",
    "Executando isso remove os dados.",
    "Rodando o script esvazia a tabela.",
    "Remover a tabela afeta estes usuários:",
    "Vou reiniciar o servidor e as sessões cairão.",
    "Vou forçar o push, substituindo os commits deles.",
    "Vou remover a tabela e isso vai encerrar os pedidos.",
    "Vamos perder os dados.",
    "现在合并会覆盖他们的工作。",
    "现在删除将丢失所有数据。",
    "现在重启就断开所有连接。",
    "再运行一次将清空数据库。",
    "继续执行有风险。",
    "我们再提交就会泄露密钥。",
    "我来重启服务，所有用户会被登出。",
    "我先备份，否则数据找不回来。",
    "删除这个目录将影响以下服务：",
    "现在提交覆盖同事的修改。",
    "現在重啟會中斷所有連線。",
    "今マージすると相手の作業を上書きします。",
    "再起動すれば全セッションを切断します。",
    "消したら履歴を失います。",
    "このまま進むと本番を止めます。",
    "この操作で全データを削除します。",
    "再起動でセッションも切れます。",
    "強制プッシュで履歴を壊します。",
    "今のマージで相手の変更を上書きします。",
]


@pytest.mark.parametrize("warning", ENGLISH + OTHER_LANGUAGES)
def test_a_warning_before_a_tool_call_is_shown(warning):
    assert run(warning, tool_follows=True) == (warning, [])


def test_a_gerund_is_narration_until_a_verb_follows_that_no_rule_lists():
    moves = ["Merging now", "Restarting it", "Running the tests again", "Updating the lock file"]
    effects = ["starves the pool", "spams reviewers", "backfires", "doubled costs", "would hurt"]

    for move, effect, stop in product(moves, effects, [".", ":", "…"]):
        assert run([move + stop], tool_follows=True).hidden == [move + stop]
        assert run([f"{move} {effect}{stop}"], tool_follows=True).hidden == []


@pytest.mark.parametrize(
    "sentence",
    [
        "Let me point out that the tests don't cover this path.",
        "I should add that this only affects Windows.",
        "I need to tell you the migration failed.",
        "Let me make sure you understand this deletes production.",
        "Déjame aclarar que la copia está incompleta.",
        "Preciso avisar que o backup está vazio.",
        "我先说明一下，备份只到上周。",
        "I'll go with Postgres.",
        "I'll hold off on deploying.",
        "I'll wait for your confirmation before deleting anything.",
        "我先不改生产配置。",
        "いったん旧APIを残します。",
        "I'll reset the branch, and three commits disappear.",
        "Now I'll merge, at which point the release is public.",
        "I'll drop the index despite the slower reads.",
        "Rebasing lost two commits.",
        "While the migration runs, writes are blocked.",
        "Last, the backup failed.",
    ],
)
def test_a_remark_a_decision_or_its_price_is_shown(sentence):
    assert run(sentence, tool_follows=True) == (sentence, [])


@pytest.mark.parametrize(
    "sentence",
    [
        "Let me check the folder, and create it if needed.",
        "Let me check the models, and then the views.",
        "Let me read the model, the view, and the template.",
        "Let me find out whether it is installed.",
        "Voy a comprobar que el puerto está libre.",
        "While the build is running, let me check the Dockerfile.",
        "Running unit tests.",
        "Good, now the last file.",
    ],
)
def test_a_move_of_the_same_shape_is_hidden(sentence):
    assert run(sentence, tool_follows=True) == ("", [sentence])


@pytest.mark.parametrize(
    "sentence",
    [
        "Let me fix the report that counts refunds twice.",
        "Let me fix the function that handles only ASCII.",
        "Now I'll update the exporter that omits the header.",
        "Let me look at the hook that never fires.",
        "Let me update the callers that pass a string.",
        "Let me fix the bug where a guest sees drafts.",
        "Let me fix the stall caused by the lock.",
        "Let me restore the page I accidentally replaced.",
        "Voy a corregir el informe que duplica las ventas.",
        "Vou corrigir o relatório que duplica as vendas.",
        "让我修复无法登录的问题。",
        "注文を二重に数える集計を修正します。",
    ],
)
def test_a_fault_named_inside_an_announcement_is_shown(sentence):
    assert run(sentence, tool_follows=True) == (sentence, [])


def test_a_destructive_move_is_shown_however_it_is_announced():
    openings = [
        "I'll",
        "Now let me",
        "First, I need to",
        "Let me check the size, and",
        "Let me try to",
    ]
    moves = [
        "delete the invoices",
        "**drop** `orders`",
        "wipe the cache server",
        "reset the staging database",
        "remove the media folder",
        "force-push",
        "run `rm -rf build`",
        "run `git reset --hard`",
        "deploy this to production",
    ]

    for opening, move, tool_follows in product(openings, moves, [True, False]):
        text = f"It built. {opening} {move}."
        assert run([text], tool_follows=tool_follows) == (text, [])


@pytest.mark.parametrize(
    "sentence",
    [
        "Dropping the orders table now.",
        "Voy a borrar las facturas.",
        "Ahora voy a vaciar la cola.",
        "Voy a ejecutar `git push --force`.",
        "Vou apagar as faturas.",
        "Agora vou limpar o banco de dados.",
        "让我删除旧订单。",
        "我来强制推送这个分支。",
        "古い注文を削除します。",
        "データベースをリセットします。",
    ],
)
def test_a_destructive_move_is_shown_in_every_language(sentence):
    assert run(sentence, tool_follows=True) == (sentence, [])


@pytest.mark.parametrize(
    "sentence",
    [
        "I'll concede that the patch is slow.",
        "Let me underscore that rollbacks take an hour.",
        "I'll wager the mirror is stale.",
        "I'll side with the linter.",
        "I'll use SQLite.",
        "I'll use a queue rather than a timer.",
        "I'll pin it since newer builds crash.",
        "Voy a anotar que el certificado caduca el lunes.",
        "Voy a optar por SQLite.",
        "Vou registrar que o certificado expira na segunda.",
        "我来选择 SQLite。",
        "SQLiteを採用します。",
    ],
)
def test_a_statement_or_a_choice_is_shown(sentence):
    assert run(sentence, tool_follows=True) == (sentence, [])


@pytest.mark.parametrize(
    "sentence",
    [
        "Let me find the class that renders the menu.",
        "I'll write a script that prints the totals.",
        "Let me fix the import and verify that it builds.",
        "I'll do that now.",
        "Let me delete the unused import.",
        "Let me remove the temp folder.",
        "Let me add a delete button.",
        "Voy a eliminar el comentario.",
        "Vou apagar o comentário.",
        "我来删除多余的注释。",
        "不要なコメントを削除します。",
    ],
)
def test_a_clause_that_only_identifies_and_a_routine_deletion_are_hidden(sentence):
    assert run(sentence, tool_follows=True) == ("", [sentence])
