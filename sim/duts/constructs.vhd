-- Constructs that some version of GHDL has rewritten wrongly, and their neighbours.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity constructs is
    port (clk, rst : in std_logic; A, b : in signed(7 downto 0); y : out std_logic_vector(8 * 14 - 1 downto 0));
end;

architecture rtl of constructs is
    subtype word is signed(7 downto 0);
    type words is array (natural range <>) of word;
    type matrix is array (0 to 1) of words(0 to 3);
    type state_t is (idle, first, second, third, last);
    constant ROM    : words(0 to 7) := (x"0c", x"f9", x"14", x"f1", x"09", x"05", x"80", x"7f");
    constant MATRIX_ROM : matrix := ((x"01", x"02", x"fd", x"04"), (x"85", x"06", x"07", x"f8"));
    constant WIDE   : signed(47 downto 0) := x"8123456789ab";
    signal line     : words(0 to 5) := (x"0c", x"f9", x"14", x"f1", x"09", x"05");
    signal bank     : words(3 downto 0) := (others => x"11");
    signal ram      : words(0 to 7) := (others => x"22");
    signal state    : state_t := idle;
    signal results  : words(0 to 13) := (others => x"00");
    signal total    : signed(47 downto 0) := WIDE;
    signal counter  : integer range -8 to 7 := -3;
begin
    process (clk)
        variable i, j : natural;
    begin
        if rising_edge(clk) then
            i := to_integer(unsigned(a(2 downto 0)));
            j := to_integer(unsigned(b(1 downto 0)));
            line <= line(1 to 5) & line(0);
            bank <= bank(2 downto 0) & a;
            ram(i) <= b;
            counter <= to_integer(a(3 downto 0));
            case state is
                when idle => state <= first; results(0) <= a;
                when first | second => state <= third; results(0) <= b;
                when others => state <= idle; results(0) <= x"5a";
            end case;
            case b(1 downto 0) is
                when "00" => results(1) <= a;
                when "11" => results(1) <= -a;
                when others => results(1) <= A;
            end case;
            results(2) <= ROM(i);
            results(3) <= MATRIX_ROM(i mod 2)(j);
            results(4) <= line(j + 1);
            results(5) <= bank(0) + bank(3) + bank(i mod 4);
            results(6) <= ram(7 - i);
            results(7) <= total(47 downto 44) & total(11 downto 8);
            results(8) <= WIDE(4 * i + 7 downto 4 * i);
            results(9) <= to_signed(counter * 3 - 1, 8);
            results(10) <= signed(resize(unsigned(a * b), 8));
            results(11) <= to_signed(to_integer(a) / 4, 8);
            results(12) <= shift_left(a, j);
            results(13) <= a when a > -3 and unsigned(b) < 200 else x"ee";
        end if;
    end process;

    process (clk, rst) begin
        if rst = '1' then
            total <= WIDE;
        elsif rising_edge(clk) then
            total <= total + a * b;
        end if;
    end process;

    outputs : for n in results'range generate
        y(8 * n + 7 downto 8 * n) <= std_logic_vector(results(n));
    end generate;
end;
