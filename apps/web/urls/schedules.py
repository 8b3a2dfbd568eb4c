"""Schedules."""

from django.urls import path

from apps.web.views import schedules

urlpatterns = [
    path("", schedules.index, name="schedules"),
    path("times/", schedules.times, name="schedule_times"),
    path("new/<uuid:template_id>/", schedules.new, name="new_schedule"),
    path("<uuid:schedule_id>/", schedules.detail, name="schedule"),
    path("<uuid:schedule_id>/edit/", schedules.edit, name="edit_schedule"),
    path("<uuid:schedule_id>/pause/", schedules.pause, name="pause_schedule"),
    path("<uuid:schedule_id>/resume/", schedules.resume, name="resume_schedule"),
    path("<uuid:schedule_id>/run/", schedules.run, name="run_schedule"),
    path("<uuid:schedule_id>/delete/", schedules.delete, name="delete_schedule"),
]
