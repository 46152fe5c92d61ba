-- A 2-2 layer of 4-bit words. Its weights are in a RAM that a spare port could write.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity Layer is
    generic (SHIFT : natural := 0);
    port (
        clk, rst, x_valid, we : in  std_logic;
        x                     : in  signed(3 downto 0);
        y_valid               : out std_logic;
        y                     : out std_logic_vector(19 downto 0)
    );
end;

architecture rtl of Layer is
    type rows is array (1 downto 0) of signed(7 downto 0);
    signal w          : rows := (0 => x"02", 1 => x"3d");
    signal n          : natural range 0 to 1;
    signal sum0, sum1 : signed(9 downto 0);
begin
    process (clk)
        variable row : signed(7 downto 0);
    begin
        if rising_edge(clk) then
            if we = '1' then
                w(n) <= x & x;
            end if;
            row := w(n);
            y_valid <= '0';
            if rst = '1' then
                n <= 0;
            elsif x_valid = '1' and n = 0 then
                sum0 <= resize(row(3 downto 0) * x, 10);
                sum1 <= resize(row(7 downto 4) * x, 10);
                n <= 1;
            elsif x_valid = '1' then
                sum0 <= shift_right(sum0 + row(3 downto 0) * x, SHIFT);
                sum1 <= shift_right(sum1 + row(7 downto 4) * x, SHIFT);
                y_valid <= '1';
                n <= 0;
            end if;
        end if;
    end process;

    y <= std_logic_vector(sum1) & std_logic_vector(sum0);
end;
