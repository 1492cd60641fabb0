//! PDB and mmCIF.

use farhaze_scene::import::ColorBy;

use crate::*;

pub const TWO_MODELS_PDB: &str = "\
REMARK 350 BIOMOLECULE: 1
REMARK 350 APPLY THE FOLLOWING TO CHAINS: A,
REMARK 350                    AND CHAINS: B
REMARK 350   BIOMT1   1  1.000000  0.000000  0.000000        0.00000
REMARK 350   BIOMT2   1  0.000000  1.000000  0.000000        0.00000
REMARK 350   BIOMT3   1  0.000000  0.000000  1.000000        0.00000
REMARK 350 APPLY THE FOLLOWING TO CHAINS: B
REMARK 350   BIOMT1   2  0.000000 -1.000000  0.000000       50.00000
REMARK 350   BIOMT2   2  1.000000  0.000000  0.000000        0.00000
REMARK 350   BIOMT3   2  0.000000  0.000000  1.000000        0.00000
REMARK 350 BIOMOLECULE: 2
REMARK 350 APPLY THE FOLLOWING TO CHAINS: C
REMARK 350   BIOMT1   1  1.000000  0.000000  0.000000        0.00000
REMARK 350   BIOMT2   1  0.000000  1.000000  0.000000        0.00000
REMARK 350   BIOMT3   1  0.000000  0.000000  1.000000        0.00000
MODEL        1
ATOM      1  CA  GLY A   1    -100.000-200.000-300.000
HETATM    2 CA    CA B   2       1.000   2.000   3.000
HETATM    3  O   HOH C   3       9.000   9.000   9.000  1.00 20.00           O
ENDMDL
MODEL        2
ATOM      1  CA  GLY A   1       0.000   0.000   0.000
ENDMDL
END
";

pub const PRODUCT_CIF: &str = "\
data_test
_struct.title
;A title with
loop_ and _tags.in it
;
loop_
_pdbx_struct_assembly_gen.assembly_id
_pdbx_struct_assembly_gen.oper_expression
_pdbx_struct_assembly_gen.asym_id_list
1 '(1-2)(X0)' A,B
2 1 A
loop_
_pdbx_struct_oper_list.id
_pdbx_struct_oper_list.type
_pdbx_struct_oper_list.matrix[1][1] _pdbx_struct_oper_list.matrix[1][2]
_pdbx_struct_oper_list.matrix[1][3] _pdbx_struct_oper_list.matrix[2][1]
_pdbx_struct_oper_list.matrix[2][2] _pdbx_struct_oper_list.matrix[2][3]
_pdbx_struct_oper_list.matrix[3][1] _pdbx_struct_oper_list.matrix[3][2]
_pdbx_struct_oper_list.matrix[3][3] _pdbx_struct_oper_list.vector[1]
_pdbx_struct_oper_list.vector[2] _pdbx_struct_oper_list.vector[3]
1 'no one's operation' 1 0 0 0 1 0 0 0 1 0 0 0
2 turn 0 -1 0 1 0 0 0 0 1 0 0 0 # a quarter turn
X0 shift 1 0 0 0 1 0 0 0 1
10 0 0
LOOP_
_atom_site.label_atom_id _atom_site.type_symbol _atom_site.label_asym_id _atom_site.auth_asym_id
_atom_site.Cartn_x _atom_site.Cartn_y _atom_site.Cartn_z _atom_site.pdbx_PDB_model_num
\"O5'\" O A X 1 0 0 1
O O B Y 2 0 0 1
O O A X 3 0 0 2
";

#[test]
fn pdb_places_the_first_model_by_the_first_assembly() {
    let loaded = read("a.pdb", TWO_MODELS_PDB);
    assert_eq!((loaded.counts.atoms, loaded.counts.assembly_atoms), (3, 3));
    assert_warns(&loaded, &["not in the first assembly: 1"]);
    let atoms = world_spheres(&loaded.scene);
    let expected = [[-100.0, -200.0, -300.0], [1.0, 2.0, 3.0], [48.0, 1.0, 3.0]];
    atoms.iter().zip(expected).for_each(|(atom, expected)| assert_near(atom.0, expected, 1e-5));
    // The same letters name an alpha carbon in one column and calcium in another.
    assert_eq!(atoms.iter().map(|atom| atom.1.radius).collect::<Vec<_>>(), [1.7, 2.0, 2.0]);
}

#[test]
fn in_a_product_of_operators_the_last_acts_first() {
    let loaded = read("a.cif", PRODUCT_CIF);
    assert_eq!((loaded.counts.atoms, loaded.counts.assembly_atoms), (2, 4));
    assert_eq!((loaded.scene.models.len(), loaded.scene.instances.len()), (1, 2));
    let centers: Vec<[f64; 3]> = world_spheres(&loaded.scene).iter().map(|a| a.0.into()).collect();
    assert_eq!(centers, [[0.0, 11.0, 0.0], [0.0, 12.0, 0.0], [11.0, 0.0, 0.0], [12.0, 0.0, 0.0]]);
}

#[test]
fn atoms_are_colored_by_element_or_by_chain() {
    let colors = |color_by| {
        let options = Options { color_by, ..Options::default() };
        let atoms = world_spheres(&Folder::new().read_with("a.cif", PRODUCT_CIF, &options).scene);
        [atoms[0].1.color, atoms[1].1.color]
    };
    let [oxygen, same] = colors(ColorBy::Element);
    assert!(oxygen == same && oxygen[0] > 4 * oxygen[2]);
    let [first, second] = colors(ColorBy::Chain);
    assert_ne!(first, second);
}

#[test]
fn bad_operator_expressions_are_refused() {
    let with = |expression: &str| PRODUCT_CIF.replace("(1-2)(X0)", expression);
    refuses("a.cif", with("(1-4000000000)"), &["operator \"3\" is not defined"]);
    refuses("a.cif", with(&"(1-2)".repeat(30)), &["limit", "instances"]);
    let damaged = TWO_MODELS_PDB.replace("BIOMT2   2", "BIOMT3   2");
    refuses("a.pdb", damaged, &["line 9", "out of order"]);
}
