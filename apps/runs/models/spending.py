from django.db import models

from apps.accounts.models import User


class Spend(models.Model):
    """What a user's model calls cost in one month. Deleting a conversation doesn't lower it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    month = models.DateField(help_text="Its first day, in UTC.")
    usd = models.DecimalField(max_digits=16, decimal_places=8, default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "month"], name="one_spend_a_month")]

    def __str__(self) -> str:
        return f"{self.user} in {self.month:%B %Y}"
