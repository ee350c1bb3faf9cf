import pytest

from jaxmc.formats import read_sequences

LONG = "who,day,state\n7,10,b\n8,1,b\n7,9,a\n\n8,2,\n8,3,a\n"
ROWS = {"rows": True}


@pytest.mark.parametrize(
    ("text", "options", "histories"),
    [
        ("a\nb\na\nc\n\n\n", {}, ["abac"]),
        ("a,b,a,c", {}, ["abac"]),
        ("State\r\r\na\r\r\nb\r\r\na\r\r\n", {}, ["aba"]),
        ("rain\n1\n2.0\n1.0", {}, [[1, 2, 1]]),
        ("3\n1\n1", {}, [[3, 1, 1]]),
        ("x\n1.1\n1.10\n1.1", {}, [["1.1", "1.10", "1.1"]]),
        ("light rain\nheavy rain\nlight rain", {}, [["light rain", "heavy rain", "light rain"]]),
        ('"","x"\n"1","a"\n"2","b"', {}, ["ab"]),
        (",0\n0,a\n1,b", {}, ["ab"]),
        ("x\ty\n1\ta\tc\n2\tb\td", {"column": "y"}, ["cd"]),
        ("new\na\na", {"header": False}, [["new", "a", "a"]]),
        ("sky\na\na", {"header": True}, ["aa"]),
        ("Report\n\nsky\na\nb", {"column": "sky"}, ["ab"]),
        ("rain\nsun\nrain", {"column": "rain"}, [["sun", "rain"]]),
        (
            "\ufeffLog;\r\nV1; Rain ;\r\n0,5;6+;\r\n\r\n1;0;\r\n;;",
            {"column": "rain"},
            [["6+", "0"]],
        ),
        ("1,a\n2,b\n3,a", {"column": 2}, ["aba"]),
        ("0\n1\nmissing\n1\n0", {}, [[0, 1, None, 1, 0]]),
        ('a\n""\nNA\n#N/A\nb\na', {}, [["a", None, None, None, "b", "a"]]),
        ("a\n\nb\na", {"missing": ""}, [["a", None, "b", "a"]]),
        ("a\n\nb\nNA\na", {"missing": ["NA"]}, [["a", "b", None, "a"]]),
        ("None\nMild\nNone", {}, [["None", "Mild", "None"]]),
        ("EU\nNA\nEU", {"missing": ""}, [["EU", "NA", "EU"]]),
        ("1\n-9.0\n1", {"missing": [-9]}, [[1, None, 1]]),
        (LONG, {"column": "state", "id": "who"}, ["ba", ["b", None, "a"]]),
        (LONG, {"id": "who", "time": "day"}, ["ab", ["b", None, "a"]]),
        ("t,s\n2024-02-01,a\n2024-01-31 23:00,b", {"time": "t"}, ["ba"]),
        ("id,t1,t2,t3\n1,1,2,1\n2,2,,1", {}, [[1, 2, 1], [2, None, 1]]),
        ("t,s\n01/02/2024,a\n13/01/2024,b", {"time": "t"}, ["ba"]),
        ("t,s\n1 Feb 2024,a\n3 Jan 2024,b", {"time": "t"}, ["ba"]),
        ('i,s\n1,a\n"1,000",b', {"id": "i"}, ["a", "b"]),
        ("id,t1,t2\n1,1,2\n2,2,2\nTotal,3,4", ROWS, [[1, 2], [2, 2]]),
        ("a,b,a\nb\n\nb,a,,\n", ROWS, ["aba", "b", "ba"]),
        (",a,b\na,b,a", ROWS, [[None, "a", "b"], "aba"]),
        ("1 2 dead\n1 2 1", ROWS | {"header": False}, [["1", "2", "dead"], "121"]),
        ("t1,t2,t3\na,b,a\nb,b,a", ROWS, ["aba", "bba"]),
        ("ID,2001,2002\n1,a,b\n2,b,b", ROWS, ["ab", "bb"]),
        (",id,jan,feb\n0,11,a,b\n1,12,b,b", ROWS, ["ab", "bb"]),
        (",who,jan,feb\n0,11,a,b\n1,12,b,b", ROWS | {"id": "who"}, ["ab", "bb"]),
        (",Unnamed: 0,t1,t2\n0,0,a,b\n1,1,b,b", ROWS, ["ab", "bb"]),
        ("x\n1\n#REF!\n2.0", {}, [[1, None, 2]]),
        ("ann,a,b\nbob,b,a", ROWS | {"id": 1}, ["ab", "ba"]),
        ("x,y,who\na,b,ann\nb,a,bob", ROWS | {"id": "who"}, ["ab", "ba"]),
        ("id,age,t1,t2,note\n1,30,a,b,x", ROWS | {"column": "t1:t2"}, ["ab"]),
    ],
)
def test_histories(saved, text, options, histories):
    found = read_sequences(saved(text), **options)
    assert [history.tolist() for history in found] == list(map(list, histories))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG, {}, "who, day, state: pass column"),
        (LONG, {"column": "sate"}, "'sate' is not among the columns, which are who, day, state"),
        (LONG, {"column": 0}, "not among the columns"),
        (LONG, {"column": "who", "id": "who"}, "different columns"),
        (
            LONG,
            {"column": "state", "time": "who"},
            "line 4, cell 1: '7' repeats the time on line 2",
        ),
        (LONG, {"rows": True, "time": "day"}, "time doesn't go with rows"),
        ("x,x\na,b", {"column": "x"}, "several columns"),
        ("x,y\n", {"column": "x"}, "no observations"),
        ("x\n1,5\n2,5", {"column": "x"}, "'x' is not among"),
        ("x,y\na,b\na,b,c", {"column": "y"}, "line 3, cell 3: 'c' lies past"),
        ("new\na\na", {}, r"line 1 \(new\) may be a header"),
        ("sun\nrain\nsun\nrain", {"column": "rain"}, "not among the columns"),
        ("0,1,2\n0,0,1\n2,1,1", ROWS, "may be a header"),
        ("1,2,dead\n1,2,1", ROWS, "may be a header"),
        ("a\nb\n\na\nb", {}, "line 3 is blank"),
        ("x,y\na,b\n,\na,b\na,b", {"column": "y"}, "line 3 is blank"),
        ("EU\nNA\nEU", {}, "'NA' may be a state"),
        ("1\nNone\n1", {}, "'None' may be a state"),
        ("seen\nmissing\nseen", {}, "'missing' may be a state"),
        ("x,y\n1,NA", {"column": "y"}, "every value is missing"),
        ('x\na\n"b\nc"\na', {"column": "x"}, "spans lines"),
        ("i,s\n1,a\n,b", {"id": "i"}, "line 3, cell 1: an empty cell where an id"),
        ("i,s\n1,a\nNA,b", {"id": "i"}, "line 3, cell 1: 'NA' where an id"),
        ("t,s\n01/02/2024,a\n02/01/2024,b", {"time": "t"}, "line 3, cell 1: .* day or the month"),
        ("t,s\n2024-01-31,a\nsoon,b", {"time": "t"}, "line 3, cell 1: 'soon' must be a date"),
        ("id,t1,t2", ROWS, "no observations"),
        ("id,t1,t10,t2\n1,a,b,a", {}, "'t10' comes before 't2'"),
        ("day,s\n1,a\nday,s\n1,b", {"column": "s"}, "line 3 repeats the header"),
        ("0\n1\n2\n1", {}, r"line 1 \(0\) may be a header"),
        ("7,a,a\n8,b,a\n9,a,b", ROWS, "never repeats"),
        ("id,age,t1,t2\n1,30,a,b", ROWS, r"see age\)"),
    ],
)
def test_errors(saved, text, options, message):
    with pytest.raises(ValueError, match=message):
        read_sequences(saved(text), **options)


def test_a_lone_comment_mark_may_be_a_state(saved):
    with pytest.raises(ValueError, match="line 3 is only #"):
        read_sequences(saved("a\nb\n#\na\n"))
    assert list(read_sequences(saved('#\na\nb\n"#"\na\n'))[0]) == ["a", "b", "#", "a"]
