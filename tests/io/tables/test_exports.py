"""Files in the layouts of survey and labelling tools. Their contents are invented."""

import csv
import io
import json

import pandas as pd
import pytest

TREES = ["oak", "elm", "ash"]


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


QUALTRICS = [
    ["StartDate", "Progress", "ResponseId", "Q1", "Q2"],
    ["Start Date", "Progress", "Response ID", "Is it over 10 m?", "Which could it be?"],
    [json.dumps({"ImportId": name}) for name in ["startDate", "progress", "_id", "QID1", "QID2"]],
    ["2024-05-01 09:00:00", 100, "R_1", "Yes", "oak,elm"],
    ["2024-05-02 09:00:00", 80, "R_2", "No", "oak"],
    ["2024-05-03 09:00:00", 100, "R_3", "No", "elm"],
]


@pytest.mark.parametrize("rows", [QUALTRICS, QUALTRICS[:2] + QUALTRICS[3:]], ids=["three", "two"])
def test_qualtrics_header_rows(read, rows):
    data = read(as_csv(rows), "Q2")
    assert data.S["Q2"].to_dict() == {"R_1": {"oak", "elm"}, "R_2": {"oak"}, "R_3": {"elm"}}
    assert data.types == {"StartDate": "date", "Progress": "number", "Q1": "category"}
    assert "row 2 ('Start Date')" in read.notes


def test_a_qualtrics_question_can_be_named_by_its_text(read):
    assert len(read(as_csv(QUALTRICS), "Which could it be?").X) == 3
    assert "row 1 ('StartDate')" in read.notes


def test_survey_monkey_lists_options_in_a_second_row(read):
    rows = [
        ["Respondent ID", "Garden?", "Which tree?", "", "", "Height"],
        ["", "Response", "oak", "elm", "ash", "Open-Ended Response"],
        [11, "Yes", "oak", "elm", "", 4],
        [12, "No", "", "", "ash", 5],
        [13, "No", "", "", "", 6],
    ]
    data = read(as_csv(rows), "Which tree?")
    assert data.S["Which tree?"].tolist() == [{"oak", "elm"}, {"ash"}, None]
    assert data.types == {"Garden?": "category", "Height": "number"}
    assert read(as_csv(rows), "Garden?").classes == {"Garden?": ["No", "Yes"]}


@pytest.mark.parametrize(
    ("name", "on", "off"),
    [
        ("tree___{}", 1, 0),
        ("Tree (choice={})", "Checked", "Unchecked"),
        ("tree.{}", "true", "false"),
        ("tree [{}]", "x", ""),
        ("tree_{}", 1.0, 0.0),
        ("Tree-{}", 1, ""),
        *[("tree[{}]", *words) for words in [("Sí", "No"), ("Ja", "Nein"), ("Да", "Нет")]],
    ],
)
def test_a_column_for_each_check_box(read, name, on, off):
    rows = [["kg", *map(name.format, TREES)], [1, on, on, off], [2, off, on, off], [3, *[off] * 3]]
    data = read(as_csv(rows), "tree")
    assert data.S["tree"].tolist() == [{"oak", "elm"}, {"elm"}, None]
    assert list(data.X) == ["kg"] and data.classes == {"tree": sorted(TREES)}
    assert "check boxes" in read.notes


def test_redcap_codes_are_numbers(read):
    text = "kg,y___1,y___2,y____1\n5,1,0,0\n6,1,1,0\n7,0,0,1\n"
    assert read(text).S["y"].tolist() == [{1}, {1, 2}, {-1}]


def test_a_column_that_only_begins_like_the_boxes_is_no_box(read):
    data = read("y___1,y___2,y_form_complete,y_a,y_b\n1,0,2,1,0\n0,1,0,0,1\n1,1,2,1,1\n")
    assert data.S["y"].tolist() == [{1}, {2}, {1, 2}] and "boxes '1', '2' were" in read.notes
    assert list(data.X) == ["y_form_complete", "y_a", "y_b"]


@pytest.mark.parametrize("typed", ["y_other", "y/Sonstiges"])
def test_text_beside_ticks_is_no_class_and_gets_a_note(read, typed):
    data = read(f"y/oak,y/other,{typed}\nTrue,False,\nTrue,True,yew\n")
    assert data.S["y"].tolist() == [{"oak"}, {"oak", "other"}]
    assert f"types={ {typed: 'ignore'} }" in read.notes


def test_the_text_of_other_is_never_a_box(read):
    assert read("y[a],y[b],y[other]\nY,N,\nN,Y,\n").classes == {"y": ["a", "b"]}
    assert read("y,y[other]\noak,\nOther,yew\n").classes == {"y": ["Other", "oak"]}
    assert "types={'y[other]': 'ignore'}" in read.notes


def test_unknown_words_for_ticks_are_an_error_and_no_classes(read):
    with pytest.raises(ValueError, match="hold 'Igen', 'Nem'.* 1 and 0"):
        read("y[a],y[b],y[c]\nIgen,Nem,Nem\nNem,Igen,Nem\n")


def test_an_option_may_be_a_word_for_no(read):
    data = read("y_1,y_2,y_3\nNE,,\n,SW,\nNE,,SE\n")
    assert data.S["y"].tolist() == [{"NE"}, {"SW"}, {"NE", "SE"}]


def test_options_under_blank_names_are_a_second_header(read):
    data = read("Baum?;;;Ort\nEiche;Ulme;Esche;\nJa;Nein;Ja;A\nNein;Ja;Nein;B\n", "Baum?")
    assert data.S["Baum?"].tolist() == [{"Eiche", "Esche"}, {"Ulme"}] and list(data.X) == ["Ort"]


def test_an_older_qualtrics_export_quotes_as_python_does(read):
    rows = [*QUALTRICS[:2], [cell.replace('"', "'") for cell in QUALTRICS[2]], *QUALTRICS[3:]]
    assert read(as_csv(rows), "Q2").rows == [4, 5, 6]


def test_prodigy_labels_that_were_not_accepted_are_unknown(read):
    records = [
        {"m": 2.5, "label": "oak", "_task_hash": 71 * i, "answer": answer, "options": "a b " * 9}
        for i, answer in enumerate(["accept", "reject", "ignore"])
    ]
    data = read("\n".join(map(json.dumps, records)), "label")
    assert data.S["label"].tolist() == [{"oak"}, None, None] and list(data.X) == ["m", "options"]
    assert "In 2 rows 'answer' is not 'accept'" in read.notes and "item=" not in read.notes
    assert read(None, "answer").classes == {"answer": ["accept", "ignore", "reject"]}


def test_spans_are_no_classes(read):
    with pytest.raises(ValueError, match="row 1: .* spans"):
        read(json.dumps({"text": "An oak", "label": [[3, 6, "tree"]]}), "label")


def test_a_mark_that_ends_every_cell_needs_no_note(read_columns, read):
    assert read_columns({"y": ["oak;", "oak;elm;"]}).S["y"][1] == {"oak", "elm"} and not read.notes


def test_boxes_show_the_header_and_the_delimiter(read):
    text = "Trees; by kind; in May\nnote,y [oak],y [elm],spare\na;b,Yes,N/A\nc,Yes,Yes\n"
    assert read(text).S["y"].tolist() == [{"oak"}, {"oak", "elm"}]


def test_text_typed_beside_a_box_is_no_class(read):
    data = read("kg,y_1,y_2,y_2_TEXT\n5,1,,\n6,,1,yew\n")
    assert data.classes == {"y": [1, 2]} and "types={'y_2_TEXT': 'ignore'}" in read.notes


def test_kobo_writes_the_answer_beside_its_boxes(read):
    text = "kg;y;y/red_oak;y/elm\n1;red_oak elm;1;1\n2;elm;0;1\n3;;;\n"
    data = read(text)
    assert data.S["y"].tolist() == [{"red_oak", "elm"}, {"elm"}, None] and list(data.X) == ["kg"]


def test_features_that_only_share_the_labels_name_stay(read):
    data = read("y,y_old,y_tall\noak,1,0\nelm,1,1\n")
    assert list(data.X) == ["y_old", "y_tall"] and not read.notes


def test_skip(read):
    text = "x,y\nsome,thing\n1,a\n2,b\n9,test\n"
    assert read(text, skip=[2, 5]).classes == {"y": ["a", "b"]}
    assert read("x,y\n0,old\n" + "x,y\n1,a\n", skip=2).rows == [4]


def test_a_skipped_row_is_skipped_later_only_if_it_is_the_same(read):
    training = read("x,y\nsome,thing\nu,a\nv,b\n", skip=[2])
    assert read("x,y\nsome,thing\nv,b\n", [], like=training).rows == [3]
    assert read("x,y\nu,a\nv,b\n", [], like=training).rows == [2, 3]


def test_a_file_without_a_header(read):
    text = "1.5,red,a|b\n2.5,blue,a\n"
    with pytest.raises(ValueError, match="header=False"):
        read(text)
    numbered = read(text, "column 3", header=False)
    assert numbered.X.to_dict("list") == {"column 1": [1.5, 2.5], "column 2": ["red", "blue"]}
    named = read(text, header=["kg", "coat", "y"])
    assert named.S["y"].tolist() == [{"a", "b"}, {"a"}]
    for later in ["3.5,RED\n", "3.5,red,a\n", "coat,kg\nred,3.5\n"]:
        assert read(later, [], like=named).X.to_dict("list") == {"kg": [3.5], "coat": ["red"]}
    with pytest.raises(ValueError, match="3 columns, but header= has 2"):
        read(text, header=["kg", "y"])


def mturk(assignments):
    rows = [
        ["HITId", "Title", "Reward", "AssignmentId", "WorkerId", "AssignmentStatus", "AcceptTime"]
        + ["WorkTimeInSeconds", "LifetimeApprovalRate", "Input.text", "Answer.y", "Answer.why"]
    ]
    for i in range(3):
        for k in range(assignments):
            rows.append(
                [f"H{i}", "Name it", "$0.05", f"A{i}{k}", f"W{k}", "Approved"]
                + [f"Tue Jun 04 10:0{k}:30 PDT 2024", 9 + k, "100% (5/5)"]
                + [f"The leaves of tree {i} are lobed", TREES[i * k % 3], "no idea"]
            )
    return as_csv(rows)


def test_an_mturk_batch_becomes_votes(read):
    data = read(mturk(3), "Answer.y")
    assert data.types == {"Input.text": "text"} and data.rows == [2, 5, 8]
    everyone = dict.fromkeys(TREES, 1)
    assert data.S["Answer.y"].to_dict() == {"H0": {"oak": 3}, "H1": everyone, "H2": everyone}
    assert data.S["Answer.y"]["H1"].answers == (("W0", "oak"), ("W1", "elm"), ("W2", "ash"))
    assert "item=False" in read.notes
    assert read(mturk(2), [], like=data).X.equals(data.X)
    assert len(read(mturk(3), "Answer.y", item=False).X) == 9


def test_mturks_own_columns_are_no_features_even_with_one_answer_each(read):
    data = read(mturk(1), "Answer.y")
    assert list(data.X) == ["Input.text"] and data.S["Answer.y"].tolist() == [{"oak"}] * 3


def crowd(who="rater", **columns):
    """Twenty trees, each seen by three people. A column is a function of the tree and person."""
    columns = {who: lambda i, k: f"p{k}", "y": lambda i, k: ["oak", "oak|elm", "?"][k]} | columns
    cells = [(i, k) for k in range(3) for i in range(20)]
    return as_csv([columns, *([own(*cell) for own in columns.values()] for cell in cells)])


def height(i, k):
    return i + 0.5


def sentence(i, k):
    return f"Tree {i} has rough bark"


@pytest.mark.parametrize(
    ("columns", "features"),
    [
        ({"tree_id": lambda i, k: i, "m": height, "seconds": lambda i, k: i * k}, ["m"]),
        ({"item": lambda i, k: i, "m": height, "mood": lambda i, k: "abc"[k]}, ["m"]),
        ({"id": lambda i, k: 3 * i + k, "text": sentence, "confidence": lambda i, k: k}, ["text"]),
        ({"m": height, "girth": lambda i, k: i * i}, ["m", "girth"]),
    ],
)
def test_an_item_that_recurs_under_different_workers(read, columns, features):
    data = read(crowd(**columns))
    assert list(data.X) == features and data.S["y"].tolist() == [{"oak": 2, "elm": 1}] * 20


def test_a_worker_column_with_a_prefix(read):
    assert len(read(crowd(who="ASSIGNMENT:worker_id", text=sentence)).X) == 20


def test_an_item_without_a_telling_name_in_a_large_crowd(read):
    data = read(crowd(rater=lambda i, k: (3 * i + k) % 30, dog=lambda i, k: f"d{i}", m=height))
    assert data.X.index.name == "dog" and list(data.X) == ["m"] and len(data.X) == 20


def test_an_item_needs_no_worker(read):
    assert len(read(crowd(who="initials", text=sentence), item="text").X) == 20


NODULES = crowd(nodule=lambda i, k: 7 * i, mm=lambda i, k: i + k / 4, age=lambda i, k: 0.1 * i)


@pytest.mark.parametrize("options", [{"item": "nodule"}, {"worker": "rater"}])
def test_what_each_rater_measured_is_averaged(read, options):
    data = read(NODULES, **options)
    assert data.X.to_dict("list") == {
        "mm": [i + 0.25 for i in range(20)],
        "age": [0.1 * i for i in range(20)],
    }
    assert data.X.index.name == "nodule" and data.S["y"][7] == {"oak": 2, "elm": 1}
    assert "Averaged over each item's rows: 'mm'" in read.notes
    assert read(NODULES, [], like=data).X.equals(data.X)


def test_rows_that_may_be_ratings_or_examples_need_an_option(read):
    text = crowd(nodule=lambda i, k: f"n{i}", mm=lambda i, k: i + k // 2 / 4)  # two agree
    with pytest.raises(ValueError, match="item='nodule'.* group='nodule'.* item=False"):
        read(text)
    assert read(text, group="nodule").groups.nunique() == 20
    examples = read(text, item=False).X
    assert len(examples) == 60 and "rater" not in examples and "who answered" in read.notes
    assert "rater" in read(text, item=False, types={"rater": "category"}).X


def test_the_layout_can_be_stated(read):
    text = crowd(who="initials", tree=lambda i, k: f"t{i}", m=height)
    data = read(text, item="tree", worker="initials")
    assert list(data.X) == ["m"] and data.S.loc["t3", "y"] == {"oak": 2, "elm": 1}
    with pytest.raises(ValueError, match="Pass item="):
        read(crowd(m=lambda i, k: i + k / 4), worker="rater")


@pytest.mark.parametrize(
    "text",
    [
        crowd(who="soil", m=height, text=sentence),
        crowd(bark=lambda i, k: i % 2),
        crowd(plot_id=lambda i, k: i % 4, m=lambda i, k: i + k / 4),
        crowd(
            who="user_id",
            item_id=lambda i, k: i,
            m=height,
            text=lambda i, k: sentence(3 * i + k, 0),
        ),
        crowd(who="user_id", user_id=lambda i, k: 3 * i + k, m=height, girth=lambda i, k: i * i),
    ],
    ids=["no worker", "alike by chance", "a batch", "reviews", "a row for each user"],
)
def test_repeated_rows_that_are_no_crowd_answers_stay(read, text):
    assert len(read(text).X) == 60


def test_visits_to_different_raters_stay_rows_with_a_note(read):
    data = read(crowd(patient_id=lambda i, k: i, pulse=lambda i, k: 60 + i + k))
    assert data.groups.tolist() == [*range(20)] * 3 and "item='patient_id'" in read.notes


def annotation(who, *choices, **more):
    result = {"from_name": "y", "to_name": "text", "type": "choices", "value": {"choices": choices}}
    return {"id": who, "completed_by": who, "result": [result], "lead_time": 2.5, **more}


def test_label_studio_json(read):
    tasks = [
        {"id": 7, "data": {"m": 1.234}, "annotations": [annotation(1, "oak", "elm/ash")]},
        {"id": 8, "data": {"m": 2}, "annotations": [annotation(1, "oak", was_cancelled=True)]},
    ]
    data = read(json.dumps(tasks, indent=1))
    assert data.S["y"].to_dict() == {7: {"oak", "elm/ash"}, 8: None}
    assert data.X.to_dict("list") == {"m": [1.234, 2]}
    tasks[0]["annotations"].append(annotation(2, "oak"))
    assert read(json.dumps(tasks)).S["y"].tolist() == [{"oak": 2, "elm/ash": 1}, None]


def test_label_studio_csv_and_its_short_json(read):
    names = ["id", "m", "y", "annotator", "annotation_id", "lead_time"]
    both = {"choices": ["oak", "elm"]}
    rows = [[1, 2.5, both, 1, 1, 3.5], [1, 2.5, "oak", 2, 2, 9.5], [2, 4.5, "elm", 1, 3, 1.5]]
    table = [[json.dumps(cell) if cell is both else cell for cell in row] for row in rows]
    for text in as_csv([names, *table]), json.dumps([dict(zip(names, row)) for row in rows]):
        data = read(text)
        assert data.S["y"].tolist() == [{"oak": 2, "elm": 1}, {"elm": 1}] and list(data.X) == ["m"]


def test_label_studio_regions_are_left_with_a_note(read):
    own = annotation(1, "oak")
    own["result"].append({"from_name": "box", "type": "rectanglelabels", "value": {}})
    assert read(json.dumps({"data": {"m": 1}, "annotations": [own]})).S["y"].tolist() == [{"oak"}]
    assert "'rectanglelabels' were not read" in read.notes


FRAME = pd.DataFrame({"m": [1.5, 2.5], "y": ["oak", "oak|elm"]})


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_json(),
        FRAME.to_json(orient="index"),
        FRAME.to_json(orient="table", index=False),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"count": 2, "results": FRAME.to_dict("records")}),
    ],
)
def test_a_table_as_one_json_object(read, text):
    data = read(text)
    assert data.X.equals(FRAME[["m"]]) and data.S["y"].tolist() == [{"oak"}, {"oak", "elm"}]


def test_half_an_emoji_in_json(read):
    assert read('{"t\\ud83d": "cut \\ud83d", "y": "a"}').X.to_dict("list") == {"t?": ["cut ?"]}


def test_json_lines(read):
    records = [{"m": 1, "meta": {"site": "A"}, "y": ["oak", "elm"]}, {"m": 2, "y": []}]
    data = read("\n".join(map(json.dumps, records)))
    assert data.S["y"].tolist() == [{"oak", "elm"}, None] and list(data.X) == ["m", "meta.site"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"y": "a"}, {"y": ', "not valid JSON.* line 1"),
        ('// trees\n[{"y": "a"}]', "not valid JSON"),
        ('[{"y": "a"}, 3]', "Record 2"),
        ('{"m": [1], "y": ["a", "b"]}', "do not have the same rows"),
        ("<html><table><tr><td>y", "HTML"),
    ],
)
def test_other_files_are_refused_clearly(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    "written",
    [
        "Tue Jun 04 10:00:30 PDT 2024",
        "2024/06/04 7:00:30 PM GMT+2",
        "Tue Jun 04 2024 19:00:30 GMT+0200 (CEST)",
        "2024-06-04T17:00:30.000000Z",
    ],
)
def test_times_with_a_zone_are_read_as_utc(read_columns, written):
    assert read_columns({"x": [written]}).X["x"][0] == pd.Timestamp("2024-06-04 17:00:30")


def test_json_with_an_answer_under_each_worker(read):
    answers = [{"w1": "1", "w2": "1", "w3": "4"}, {"w4": "3", "w5": "3"}]
    data = read(json.dumps([{"m": 2, "y": own} for own in answers]))
    assert data.S["y"].tolist() == [{1: 2, 4: 1}, {3: 2}] and list(data.X) == ["m"]


def test_a_field_that_is_only_sometimes_nested(read):
    data = read(json.dumps([{"y": "a", "m": 2}, {"y": "b", "m": {"low": 1}}]))
    assert data.X.fillna(0).to_dict("list") == {"m.low": [0, 1], "m": [2, 0]}


@pytest.mark.parametrize("answer", ["a", 3])
def test_workers_answers_to_another_question_are_no_features(read, answer):
    rows = [
        {
            "y": "ab"[i % 2],
            "by": {f"w{i}": answer, f"v{i}": answer},
            "meta": {"site": "x", "pq"[i % 2]: "z"},
        }
        for i in range(8)
    ]
    data = read(json.dumps(rows))
    assert list(data.X) == ["meta.site", "meta.p", "meta.q"]
    assert "'by' was left out" in " ".join(data.notes)


def test_raters_who_gave_only_ones_are_no_check_boxes(read):
    with pytest.raises(ValueError, match="no ticked boxes.*from_votes"):
        read("m,y.ann,y.bob,y.cy,y.dee\n1,1,,4,2\n2,,1,3,2\n3,1,1,1,5\n")


def test_a_task_that_was_exported_twice_counts_once(read):
    task = {"id": 7, "data": {"m": 1}, "annotations": [annotation(1, "oak"), annotation(2, "elm")]}
    other = {"id": 8, "data": {"m": 2}, "annotations": [annotation(3, "oak")]}
    data = read(json.dumps([task, other, task]))
    assert data.S["y"].to_dict() == {7: {"oak": 1, "elm": 1}, 8: {"oak": 1}}


def test_a_choice_about_a_region_is_not_the_items_label(read):
    own = annotation(1, "oak")
    region = {"x": 3, "y": 4, "width": 9, "height": 9, "choices": ["elm"]}
    own["result"].append({"from_name": "y", "type": "choices", "value": region})
    assert read(json.dumps({"data": {"m": 1}, "annotations": [own]})).S["y"].tolist() == [{"oak"}]
    assert "for a region" in read.notes


def test_the_parent_of_a_nested_choice_is_no_class(read):
    choices = [["tree"], ["tree", "oak"], ["shrub"]]
    task = {"data": {"m": 1}, "annotations": [annotation(1, *choices)]}
    for text in json.dumps(task), as_csv([["m", "y"], [1, json.dumps({"choices": choices})]]):
        assert read(text).classes == {"y": ["shrub", "tree > oak"]}


def test_redcaps_reasons_for_no_answer_are_no_classes(read):
    data = read("kg,y___1,y___2,y___unk,y___ni,y___nask\n5,1,1,0,0,0\n6,0,0,1,0,0\n7,0,1,0,0,0\n")
    assert data.S["y"].tolist() == [{1, 2}, None, {2}] and data.classes == {"y": [1, 2]}
    assert list(data.X) == ["kg"]


def test_qualtrics_display_order_is_neither_a_box_nor_a_feature(read):
    data = read("kg,Q2_1,Q2_2,Q2_DO_1,Q2_DO_2\n5,1,,2,1\n6,1,1,1,2\n", "Q2")
    assert data.S["Q2"].tolist() == [{1}, {1, 2}] and list(data.X) == ["kg"]


def test_limesurvey_headings_with_code_and_text(read):
    names = [f"Q1[SQ00{i}]. Which tree [if any]?  [{tree}]" for i, tree in enumerate(TREES)]
    data = read(as_csv([["kg", *names], [1, "Yes", "Yes", "No"], [2, "No", "No", "Yes"]]), "Q1")
    assert data.S["Q1"].tolist() == [{"oak", "elm"}, {"ash"}]


def test_a_misspelt_name_in_an_mturk_batch(read):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(csv.reader(io.StringIO(mturk(3))))
    with pytest.raises(ValueError, match="Did you mean 'Answer.y'. The columns are 'HITId', "):
        read(text.getvalue(), "Answr.y")


VOTES = [{"ash": 4, "elm": 1}, {"elm": 2, "oak": 3}]


@pytest.mark.parametrize(
    ("header", "options"),
    [("y_ash,y_elm,y_oak", {}), ("ash,elm,oak", {"classes": {"y": ["ash", "elm", "oak"]}})],
)
def test_a_column_of_votes_for_each_class(read, header, options):
    data = read(f"kg,{header}\n1.5,4,1,0\n2.5,,2,3\n", **options)
    assert data.S["y"].tolist() == VOTES and list(data.X) == ["kg"]


def test_uneven_counts_may_be_ratings_until_the_classes_are_given(read):
    text = "kg,y_ash,y_elm,y_oak\n1,4,1,0\n2,0,2,3\n3,0,0,0\n"
    with pytest.raises(ValueError, match=r"count votes, pass classes=\{'y': \['ash', 'elm'"):
        read(text)
    assert read(text, classes={"y": ["ash", "elm", "oak"]}).S["y"].tolist() == [*VOTES, None]
