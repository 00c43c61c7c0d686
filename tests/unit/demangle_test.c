#include "binary/demangle.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "unit.h"

static void check(const char *symbol, enum name_style style, const char *expected)
{
	AUTO_FREE char *name = demangle(symbol, style);

	assert_string_equal(name ?: symbol, expected);
}

TEST(short_cxx_names_have_no_lists)
{
	static const char *const cases[][2] = {
		{ "_ZNSt6vectorIiSaIiEE12emplace_backIJRiEEES2_DpOT_",
		  "std::vector::emplace_back" },
		{ "_ZN12_GLOBAL__N_15parseEPKc.cold", "(anonymous namespace)::parse" },
		{ "_ZZN1a1fIiEEvT_ENKUliE_clEi", "a::f::{lambda#1}::operator()" },
		{ "_ZZNK1a1fEvE1x", "a::f::x" },
		{ "_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<" },
		{ "_ZltIiEbT_S0_", "operator<" },
		{ "_ZNK3ptrIiEptEv", "ptr::operator->" },
		{ "_ZN1aIXgtLi1ELi2EEE1fEv", "a::f" },
		{ "_ZN1a4nameB5cxx11Ev", "a::name" },
		{ "_Znwm@plt", "operator new@plt" },
		{ "_ZThn8_N1aIiE1fEi", "non-virtual thunk to a::f" },
		{ "sort<std::less<int> >", "sort" },
		{ "(anonymous namespace)::Box<main()::<lambda()> >::~Box",
		  "(anonymous namespace)::Box::~Box" },
		{ "f::{lambda#2}::operator()<int>", "f::{lambda#2}::operator()" },
		{ "ns::operator< <int>", "ns::operator<" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(cases[i][0], NAME_SHORT, cases[i][1]);
	check("_ZN1aIiE1fEPKc", NAME_FULL, "a<int>::f(char const*)");
}

TEST(both_rust_manglings_keep_their_paths)
{
	const char *legacy =
		"_ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE";
	const char *v0 = "_RINvNtCs1234_4core3ptr13drop_in_placeINtNtB4_3vec3VechEEB4_";

	check(legacy, NAME_SHORT, "<alloc::vec::Vec as core::ops::drop::Drop>::drop");
	check(legacy, NAME_FULL,
	      "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop::h0123456789abcdef");
	check("_ZN4core3num21_$LT$impl$u20$u64$GT$3pow17h0123456789abcdefE.llvm.123", NAME_SHORT,
	      "core::num::<impl u64>::pow");
	check(v0, NAME_SHORT, "core::ptr::drop_in_place");
	check(v0, NAME_FULL, "core::ptr::drop_in_place::<core::vec::Vec<u8>>");
}

TEST(other_languages_read_as_their_programmers_write)
{
	static const char *const cases[][2] = {
		{ "camlStdlib__List__map_123", "Stdlib.List.map" },
		{ "camlStdlib__List.map_123", "Stdlib.List.map" },
		{ "camlDune__exe__Main.a__b_7", "Main.a__b" },
		{ "camlM__$2b$2b$2b_149", "M.(+++)" },
		{ "camlM__loop$27_9", "M.loop'" },
		{ "camlM.fun_165", "M.fun_165" },
		{ "camlM__entry", "M.entry" },
		{ "__heat_MOD_step", "heat::step" },
		{ "__heat_2d_MOD_step.part.0", "heat_2d::step" },
		{ "__heat_MOD_step@plt", "heat::step@plt" },
		{ "_QMheatFstepPinner", "heat::step::inner" },
		{ "MAIN__", "Fortran main" },
		{ "_Dmain", "D main" },
		{ "_D3app4workFiZv", "app.work" },
		{ "_D3app__T1STlZQf6__ctorMFNaNbNcNiNflZSQBk__TQBjTlZQBp", "app.S.this" },
		{ "_D3app4mainFZ__T9__lambda1TiZQnFNaNbNiNfiZi", "app.main.__lambda1" },
		{ "P$APP_$$_WORK$LONGINT$$INT64", "APP.WORK" },
		{ "SYSTEM$_$TOBJECT_$__$$_CREATE$$TOBJECT", "SYSTEM.TOBJECT.CREATE" },
		{ "P$APP$_$WORK$LONGINT_$$_INNER", "APP.WORK.INNER" },
		{ "base_GHCziBase_zpzp_info", "GHC.Base.++" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(cases[i][0], NAME_SHORT, cases[i][1]);
	check("camlM__loop_9", NAME_FULL, "M.loop_9");
}

TEST(folded_functions_are_marked_where_they_read_differently)
{
	const char *copies = "_Z1fIiEvv [folded with _Z1fIjEvv and others]";

	check("_ZN1a1fEv [folded with g]", NAME_SHORT, "a::f [folded with g]");
	check(copies, NAME_SHORT, "f");
	check(copies, NAME_FULL, "void f<int>() [folded with void f<unsigned int>() and others]");
}

TEST(a_d_symbol_that_must_be_tried_in_countless_ways_is_refused)
{
	AUTO(buffer__free) struct buffer symbol = { 0 };

	buffer__add_string(&symbol, "_D1aF");
	for (int i = 0; i < 200; i++)
		buffer__add_string(&symbol, "S1aF");
	assert_null(demangle(buffer__string(&symbol), NAME_SHORT));
}

TEST(other_names_are_left_alone)
{
	static const char *const names[] = { "",
					     "main",
					     "main.(*T).f",
					     "_Z",
					     "_Reserved",
					     "operator<",
					     "a<b",
					     "py::<module>:a.py",
					     "caml_alloc_2",
					     "camlFoo__bar",
					     "camlFoo_1",
					     "camlidl__free_1",
					     "__x_MOD_",
					     "__ARM_MOD_x",
					     "_DYNAMIC",
					     "_D3D_init",
					     "_QP_add",
					     "table__put",
					     "dgemm_",
					     "Main_get_info",
					     "lib_Size_get_info",
					     "List<int>::Add(int)" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_null(demangle(names[i], NAME_SHORT));
}

/* Each type is a pair of the one before it, so the name doubles thirty-odd times. */
static char *doubling_symbol(const char *start, const char *end)
{
	struct buffer symbol = { 0 };

	buffer__add_string(&symbol, start);
	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
		buffer__format(&symbol, "S_IS%c_S%c_E", *id, *id);
	buffer__add_string(&symbol, end);
	return buffer__string(&symbol);
}

TEST(names_that_explode_are_refused)
{
	AUTO_FREE char *printed = doubling_symbol("_Z1f1pIiiES_IS0_S0_E", "");
	AUTO_FREE char *searched = doubling_symbol("_Z1fDpFv1pIiiES_IS0_S0_E", "E");

	assert_null(demangle(printed, NAME_FULL));
	assert_null(demangle(searched, NAME_FULL));
}

TEST(a_binder_of_countless_lifetimes_is_refused_but_not_its_likeness)
{
	check("_RNvMINvC1a1fFG0_EuEu1g", NAME_FULL, "<()>::g");
	assert_null(demangle("_RNvMINvC1a1fFGzzzzzzzzzz_EuEu1g", NAME_FULL));
	assert_null(demangle("_RNvMINvC1a1fDGzzzzzzzzzz_EL_Eu1g", NAME_FULL));
	check("_RNvCsaFGzzzzzzz_3net12SOCK_DGRAM_v", NAME_FULL, "net::SOCK_DGRAM_v");
}

TEST(after_an_unclosed_bracket_nothing_more_is_sought)
{
	check("_ZN2a(1bIiE1fEv", NAME_SHORT, "a(::b<int>::f");
	check("_RNvINvC1a1bKc28_E1f", NAME_SHORT, "a::b::<'('>::f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_cxx_names_have_no_lists),
		cmocka_unit_test(both_rust_manglings_keep_their_paths),
		cmocka_unit_test(other_languages_read_as_their_programmers_write),
		cmocka_unit_test(folded_functions_are_marked_where_they_read_differently),
		cmocka_unit_test(a_d_symbol_that_must_be_tried_in_countless_ways_is_refused),
		cmocka_unit_test(other_names_are_left_alone),
		cmocka_unit_test(names_that_explode_are_refused),
		cmocka_unit_test(a_binder_of_countless_lifetimes_is_refused_but_not_its_likeness),
		cmocka_unit_test(after_an_unclosed_bracket_nothing_more_is_sought),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
