"""Every page's address."""

from django.contrib.auth import views as auth
from django.urls import include, path

from apps.web.views import (
    accounts,
    calendar,
    changes,
    chat,
    composer,
    connections,
    contexts,
    corrections,
    delivery,
    editing,
    environments,
    files,
    inbox,
    plans,
    previews,
    projects,
    reviews,
    rewinds,
    saved_plans,
    setup,
    system,
    team,
)

account_patterns = [
    path("", accounts.account, name="account"),
    path("login/", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", accounts.PasswordChange.as_view(), name="password_change"),
    path("first/<str:code>/", accounts.first_administrator, name="first_administrator"),
    path("tokens/", accounts.create_token, name="create_token"),
    path("tokens/<int:token_id>/revoke/", accounts.revoke_token, name="revoke_token"),
    path("git-tokens/", accounts.save_git_token, name="save_git_token"),
    path("git-tokens/remove/", accounts.remove_git_token, name="remove_git_token"),
]

setup_patterns = [
    path("", setup.setup, name="setup"),
    path("key/", setup.save_key, name="save_key"),
    path("roots/", setup.add_root, name="add_root"),
    path("roots/<int:root_id>/remove/", setup.remove_root, name="remove_root"),
    path("roots/<int:root_id>/writable/", setup.set_writable, name="set_writable"),
    path("sandbox/", setup.allow_unsandboxed, name="allow_unsandboxed"),
]

context_patterns = [
    path("", chat.page, name="context"),
    path("rename/", contexts.rename, name="rename_context"),
    path("delete/", contexts.delete, name="delete_context"),
    path("role/", contexts.set_role, name="set_role"),
    path("autonomy/", contexts.set_autonomy, name="set_autonomy"),
    path("model/", contexts.set_model, name="set_model"),
    path("earlier/<slug:name>/<slug:row_id>/", chat.earlier_rows, name="earlier"),
    path("update/", chat.update, name="update"),
    path("send/", chat.send, name="send"),
    path("offers/paths/", composer.offer_paths, name="offer_paths"),
    path("offers/templates/", composer.offer_templates, name="offer_templates"),
    path("template/", composer.use_template, name="use_offered_template"),
    path("sent/", chat.sent, name="sent"),
    path("questions/<uuid:question_id>/diff/", chat.whole_diff, name="whole_diff"),
    path("questions/<uuid:question_id>/answer/", chat.answer, name="answer"),
    path("stop/", chat.stop, name="stop"),
    path("retry/", chat.retry, name="retry"),
    path("calls/<int:call_id>/output/", chat.call_output, name="call_output"),
    path("agents/<uuid:child_id>/", chat.transcript, name="transcript"),
    path("messages/<int:message_id>/notes/", chat.notes, name="notes"),
    path("notes/<int:first>/<int:last>/", chat.row_of_notes, name="row_of_notes"),
    path("messages/<int:message_id>/edit/", rewinds.edit, name="edit_message"),
    path("rewinds/<uuid:rewind_id>/", rewinds.restore, name="restore_rewind"),
    path("summarise/", chat.summarise, name="summarise"),
    path("files/", files.browse, name="browse"),
    path("files/view/", files.view, name="view_file"),
    path("files/refresh/", files.refresh, name="refresh_files"),
    path("files/download/", files.download, name="download"),
    path("files/edit/", files.edit, name="edit_file"),
    path("files/picture/", previews.picture, name="picture"),
    path("files/pdf/<int:number>/", previews.pdf_page, name="pdf_page"),
    path("files/html/", previews.web_page, name="web_page"),
    path("files/upload/", files.upload, name="upload"),
    path("files/delete/", files.delete, name="delete_file"),
    path("changes/", changes.tab, name="changes"),
    path("changes/count/", changes.count, name="count_changes"),
    path("changes/<int:change_id>/", changes.files, name="changed_files"),
    path("changes/<int:change_id>/restore/", changes.restore, name="restore"),
    path("changes/undo/", changes.undo, name="undo"),
    path("changes/redo/", changes.redo, name="redo"),
    path("patch/", delivery.patch, name="download_patch"),
    path("zip/", delivery.archive, name="download_zip"),
    path("push/", delivery.push, name="push"),
    path("apply/", delivery.apply, name="apply"),
    path("project/", environments.offer, name="offer_project"),
    path("project/<uuid:project_id>/", environments.join, name="join_project"),
    path("project/set-up/", environments.retry, name="retry_set_up"),
    path("project/set-up/cancel/", environments.cancel, name="cancel_set_up"),
    path("project/set-up/hosts/", environments.allow_for_set_up, name="allow_for_set_up"),
    path("project/hosts/", environments.allow_for_command, name="allow_for_command"),
    path("project/hosts/dismiss/", environments.dismiss, name="dismiss_hosts"),
]

plan_patterns = [
    path("changes/", plans.changes, name="plan_changes"),
    path("check/", plans.check, name="check_plan"),
    path("edit/", editing.plan, name="edit_plan"),
    path("execute/", plans.execute, name="execute_plan"),
    path("refine/", plans.refine, name="refine_plan"),
    path("resume/", plans.resume, name="resume_plan"),
    path("steps/<int:number>/accept/", corrections.accept_step, name="accept_step"),
    path(
        "corrections/<uuid:correction_id>/approve/",
        corrections.review,
        {"approve": True},
        name="approve_correction",
    ),
    path(
        "corrections/<uuid:correction_id>/decline/",
        corrections.review,
        {"approve": False},
        name="decline_correction",
    ),
    path("review/", reviews.page, name="review_plan"),
    path("review/upload/", reviews.upload, name="reviewed_upload"),
    path("review/ask/", reviews.ask, name="ask_for_review"),
    path("review/withdraw/", reviews.withdraw, name="withdraw_review"),
    path("review/comment/", reviews.comment, name="comment_on_plan"),
    path("review/approve/", reviews.approve, name="approve_plan"),
    path("review/request-changes/", reviews.ask_for_changes, name="ask_for_changes"),
]

project_patterns = [
    path("", projects.index, name="projects"),
    path("new/", projects.new, name="new_project"),
    path("set-ups/<uuid:set_up_id>/log/", projects.log, name="set_up_log"),
    path("<uuid:project_id>/", projects.detail, name="project"),
    path("<uuid:project_id>/environment/", projects.environment, name="project_environment"),
    path("<uuid:project_id>/rebuild/", projects.rebuild, name="rebuild_project"),
    path("<uuid:project_id>/cancel/", projects.cancel, name="cancel_project_set_up"),
    path("<uuid:project_id>/hosts/", projects.allow_hosts, name="allow_project_hosts"),
    path("<uuid:project_id>/delete/", projects.delete, name="delete_project"),
]

calendar_patterns = [
    path("", calendar.week_page, name="calendar"),
    path("feed/<str:secret>.ics", calendar.feed, name="calendar_feed"),
    path("settings/", calendar.settings_page, name="calendar_settings"),
    path("settings/zone/", calendar.save_zone, name="save_zone"),
    path("settings/feed/", calendar.reset_feed, name="reset_feed"),
    path("settings/connect/", calendar.connect, name="connect_calendar"),
    path("settings/choose/", calendar.choose, name="choose_calendar"),
    path("settings/disconnect/", calendar.disconnect, name="disconnect_calendar"),
]

connection_patterns = [
    path("", connections.page, name="connections"),
    path("<int:provider_id>/connect/", connections.connect, name="connect_provider"),
    path("<int:provider_id>/refresh/", connections.refresh, name="refresh_provider"),
    path("<int:provider_id>/disconnect/", connections.disconnect, name="disconnect_provider"),
]

inbox_patterns = [
    path("", inbox.page, name="inbox"),
    path("items/", inbox.page, {"template": "inbox/items.html"}, name="inbox_items"),
    path("mail/on/", inbox.subscribe, name="subscribe"),
    path("mail/off/", inbox.unsubscribe, name="unsubscribe"),
]

team_patterns = [
    path("", team.page, name="team"),
    path("invitations/", team.invite, name="invite"),
    path("invitations/<int:invitation_id>/revoke/", team.revoke, name="revoke_invitation"),
    path("people/<int:user_id>/limits/", team.set_limits, name="set_limits"),
    path("people/<int:user_id>/deactivate/", team.set_active, {"active": False}, name="deactivate"),
    path("people/<int:user_id>/reactivate/", team.set_active, {"active": True}, name="reactivate"),
    path("join/<str:code>/", team.join, name="join"),
]

template_patterns = [
    path("", saved_plans.index, name="templates"),
    path("import/", saved_plans.import_file, name="import_template"),
    path("save/<uuid:plan_id>/", saved_plans.save, name="save_plan"),
    path("<uuid:template_id>/", saved_plans.detail, name="template"),
    path("<uuid:template_id>/use/", saved_plans.use, name="use_template"),
    path("<uuid:template_id>/edit/", editing.template, name="edit_template"),
    path("<uuid:template_id>/export/", saved_plans.export, name="export_template"),
    path("<uuid:template_id>/change/", saved_plans.change, name="change_template"),
    path("<uuid:template_id>/delete/", saved_plans.delete, name="delete_template"),
]

urlpatterns = [
    path("", contexts.home, name="home"),
    path("contexts/", contexts.create, name="create_context"),
    path("contexts/search/", contexts.search, name="search_contexts"),
    path("contexts/<uuid:context_id>/", include(context_patterns)),
    path("copies/", contexts.copies, name="copies"),
    path("copies/<uuid:copy_id>/cancel/", contexts.cancel_copy, name="cancel_copy"),
    path("projects/", include(project_patterns)),
    path("plans/", plans.index, name="plans"),
    path("plans/<uuid:plan_id>/", include(plan_patterns)),
    path("accounts/", include(account_patterns)),
    path("calendar/", include(calendar_patterns)),
    path("connections/", include(connection_patterns)),
    path("inbox/", include(inbox_patterns)),
    path("team/", include(team_patterns)),
    path("templates/", include(template_patterns)),
    path("setup/", include(setup_patterns)),
    path("favicon.ico", system.favicon),
    path("healthz", system.healthz),
]
