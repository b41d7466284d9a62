import pytest
from django.utils import timezone

from generation.models import Image, Round
from studies import bulk
from studies.errors import UserError
from studies.models import BulkWrite


def stage(write, study, count=3):
    wave = Round(study=study, name="one")
    write.insert(Round, [wave])
    write.insert(Image, (Image(study=study, name=str(number), round=wave) for number in range(count)))


def killed_write(study):
    stage(writer := bulk.Writer(BulkWrite.objects.create(study=study, action="test")), study)
    return writer


def test_rows_stay_hidden_until_one_update_publishes_them(study):
    with bulk.bulk_write(study, "images.imported") as write:
        stage(write, study, bulk.CHUNK_ROWS + 1)
        assert (study.images.count(), Round.objects.count()) == (0, 0)
        with write.publishing(None, images=1):
            pass
    assert study.images.count() == bulk.CHUNK_ROWS + 1
    assert study.events.latest("id").action == "images.imported"


@pytest.mark.parametrize("while_publishing", [False, True])
def test_a_failure_leaves_nothing_behind(study, while_publishing):
    with pytest.raises(ZeroDivisionError), bulk.bulk_write(study, "test") as write:
        stage(write, study)
        if while_publishing:
            with write.publishing(None):
                raise ZeroDivisionError
        raise ZeroDivisionError
    assert (Image.including_staged.count(), Round.including_staged.count(), BulkWrite.objects.count()) == (0, 0, 0)


def test_a_killed_write_is_swept_and_cannot_come_back(study):
    killed = killed_write(study)
    bulk.sweep_abandoned()
    assert Image.including_staged.count() == 3  # it may still be alive
    BulkWrite.objects.update(heartbeat_at=timezone.now() - 2 * bulk.ABANDONED_AFTER)
    with bulk.bulk_write(study, "test") as write:
        stage(write, study)
        with write.publishing(None):
            pass
    with pytest.raises(UserError, match="stalled"), killed.publishing(None):
        pass
    assert Image.including_staged.count() == study.images.count() == 3


def test_a_second_write_is_refused_while_the_first_is_alive(study, monkeypatch):
    killed_write(study)
    BulkWrite.objects.update(heartbeat_at=timezone.now() + bulk.ABANDONED_AFTER)
    monkeypatch.setattr(bulk, "ABANDONED_AFTER", -bulk.ABANDONED_AFTER / 20)
    with pytest.raises(UserError, match="Another import"), bulk.bulk_write(study, "test"):
        pass


@pytest.mark.django_db(transaction=True)
def test_a_write_killed_with_the_clock_an_hour_ahead_does_not_block_the_next(study, monkeypatch):
    killed_write(study)
    BulkWrite.objects.update(heartbeat_at=timezone.now() + 120 * bulk.ABANDONED_AFTER)
    monkeypatch.setattr(bulk, "ABANDONED_AFTER", bulk.ABANDONED_AFTER / 100)
    with bulk.bulk_write(study, "test"):
        assert not Image.including_staged.exists()
