from spamd.cache.model_files import Model


def test_a_reader_finds_the_rows_that_were_added_after_it_began(tmp_path):
    writer = Model.create(tmp_path)
    reader, keys = Model(writer.folder), [-(2**63), -9, 5, 2**63 - 1]
    assert reader.profiles.reputations.get(keys) == {}
    with writer.profiles.editing():
        for key in keys:
            writer.profiles.reputations.add(key, True, 1)
    assert reader.profiles.reputations.get([*keys, 6]) == dict.fromkeys(keys, (0, 1))
    for model in (reader, writer):
        model.profiles.close()
