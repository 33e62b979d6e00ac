use serde_json::json;
use weft_tests::window::Window;
use weft_tests::{API_KEY, Provider, Reply, Scratch, assert_says, bash, call, say};

const CART: &str = r#"def total(items, discount=0):
    """The price of a cart in cents, after a percentage discount."""
    subtotal = sum(item.price * item.quantity for item in items)
    return subtotal - discount
"#;

const TESTS: &str = r#"import unittest
from types import SimpleNamespace as Item
from cart import total

class Total(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(total([Item(price=250, quantity=2)]), 500)

    def test_discount(self):
        self.assertEqual(total([Item(price=250, quantity=2)], 10), 450)
"#;

const ANSWER: &str =
    "`total` took the discount as **cents**, but its callers pass a **percentage**, so 10% off a 500 cent cart gave 490.

- The discount is now a share of the subtotal, rounded to the nearest cent.
- Both tests in [test_cart.py](test_cart.py) pass.

```python
total([Item(price=250, quantity=2)], discount=10)  # 450
```";

fn fix() -> [Reply; 5] {
    let edit = json!({ "file_path": "cart.py", "old_string": "subtotal - discount", "new_string": "round(subtotal * (100 - discount) / 100)" });
    let reasoning = "The failing case has a discount, so I should look at how it is applied.".into();
    [
        Reply { reasoning, ..say("I’ll find where the discount is applied.") }.and_call("grep", json!({ "pattern": "discount" })),
        call("read", json!({ "file_path": "cart.py" })),
        call("edit", edit),
        bash("python3 -m unittest"),
        say(ANSWER),
    ]
}

#[tokio::test]
async fn a_newcomer_adds_a_provider_has_a_bug_fixed_and_finds_it_after_a_restart() {
    let scratch = Scratch::new();
    scratch.write("cart.py", CART);
    scratch.write("test_cart.py", TESTS);
    let provider = Provider::scripted(fix()).await;
    let mut window = Window::launch(scratch.variables(), None, true).await;

    super::providers::fill_in_first_provider(&window, &provider).await;
    window.click("button", "Choose a folder").await;
    window.pick_path("Choose a folder", &scratch.workspace).await;
    window.see("project").await;
    window.review("new-session").await;
    window.send("Discounts come out wrong at checkout. Find the bug, fix it and run the tests.").await;
    window.find("button", "Copy the reply").await;
    assert_says(&scratch.read("cart.py"), "(100 - discount) / 100");
    assert_says(&provider.last().results()[3], "OK");
    window.until("document.querySelector('.diff-line[data-sign=\"+\"] .hljs-keyword')?.textContent === 'return'").await;
    window.review("chat").await;

    for (card, shown) in [("Search discount", "test_discount"), ("Read cart.py", "def total"), ("Run python3", "Ran 2 tests")] {
        window.click("button", card).await;
        window.see(shown).await;
    }
    window.review("chat-open").await;

    window.click("button", "Settings").await;
    window.review("general").await;
    window.click("button", "Back").await;
    window.press("Control+n").await;
    window.restart().await;
    window.see("What should we work on?").await;
    window.click("button", "A short summary").await;
    window.see("callers pass a percentage").await;
    window.send("Thanks.").await;
    window.see("finished").await;
    assert_eq!(provider.last().results().len(), 4);
    assert_eq!(provider.last().headers["authorization"], format!("Bearer {API_KEY}"), "the key came back from the keyring");
}
