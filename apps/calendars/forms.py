from django import forms
from django.conf import settings

from apps.accounts import zones


class ZoneForm(forms.Form):
    timezone = forms.ChoiceField(
        label="Time zone", choices=lambda: [(n, n.replace("_", " ")) for n in zones.names()]
    )


class AccountForm(forms.Form):
    server = forms.ChoiceField(choices=lambda: [(u, u) for u in settings.AGENTCHAT_CALDAV_SERVERS])
    username = forms.CharField(
        label="Username", max_length=200, widget=forms.TextInput({"autocomplete": "off"})
    )
    password = forms.CharField(
        max_length=1000,
        strip=False,
        # Or the browser would offer the password for agentchat.
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
