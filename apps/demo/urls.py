from django.urls import path

from apps.demo import views

urlpatterns = [
    path("enter/<str:code>/", views.enter, name="enter_demo"),
    path("tours/", views.start, name="start_tour"),
]
