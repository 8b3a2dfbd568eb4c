import unittest

from receipt import receipt
from split import shares


class TabsplitTest(unittest.TestCase):
    def test_even_bill_gives_equal_shares(self):
        self.assertEqual(shares(9000, 3), [3000, 3000, 3000])

    def test_bill_needs_a_person(self):
        with self.assertRaises(ValueError):
            shares(9000, 0)

    def test_receipt_shows_each_share(self):
        self.assertEqual(receipt("10.10", 2), "5.05 + 5.05 = 10.10")
