ingot_test(support ingot_support)
