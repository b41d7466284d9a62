from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("coding", "0003_list_earlier_imports"),
    ]

    operations = [
        migrations.CreateModel(
            name="ErasedAssignment",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
            ],
        ),
    ]
